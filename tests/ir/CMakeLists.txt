ferrule_test(ir SOURCES dim_test.cc limits_test.cc passes_test.cc text_test.cc LIBRARIES ferrule_passes)
