# A library, so that it is optimised.
ferrule_library(sim_testing
  SOURCES footprint.cc job.cc random_job.cc
  PUBLIC ferrule_isa)

ferrule_test(sim
  SOURCES axi_memory_test.cc compute_test.cc cycles_test.cc devices.cc driver_test.cc fault_test.cc
    options_test.cc random_test.cc row_test.cc target_test.cc transfer_test.cc
  LIBRARIES ferrule_functional ferrule_rtl_sim ferrule_sim_testing ferrule_targets)
add_dependencies(sim_test rtl_models)

ferrule_test(sim_allocation
  SOURCES allocation_test.cc
  LIBRARIES ferrule_functional ferrule_sim_testing)
