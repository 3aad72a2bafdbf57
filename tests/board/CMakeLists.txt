ferrule_test(board
  SOURCES fake_kernel.cc platform_test.cc program_test.cc selftest_test.cc
          virtual_board_test.cc
  LIBRARIES ferrule_functional ferrule_selftest ferrule_targets ferrule_virtual_board)
add_dependencies(board_test rtl_models)
