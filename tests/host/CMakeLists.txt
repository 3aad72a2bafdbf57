ferrule_test(host
  SOURCES approximations_test.cc code_test.cc dynamic_test.cc elementwise_test.cc formats_test.cc graphs_test.cc
          harness.cc indexing_test.cc reduction_test.cc
  LIBRARIES ferrule_bundle_file ferrule_host)
