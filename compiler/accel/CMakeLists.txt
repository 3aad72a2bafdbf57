# From networks of tasks to checked instruction streams.
ferrule_library(streams
  SOURCES assemble.cc bands.cc chain.cc chain_search.cc check.cc convs.cc emit.cc footprint.cc geometry.cc hazards.cc length_rules.cc line_buffers.cc network.cc
          parts.cc patch.cc scheduler.cc search.cc shadow.cc space_to_depth.cc storage.cc text.cc tile_list.cc tiling.cc
          tokens.cc weights.cc
          cost/estimate.cc cost/ports.cc cost/slots.cc cost/steady_state.cc cost/timeline.cc cost/work.cc
  PUBLIC ferrule_isa ferrule_tensor)

# From the graph to networks of tasks.
ferrule_library(accel
  SOURCES attention.cc constant_operands.cc constraints.cc fusion.cc job.cc layout.cc lower.cc output_stage.cc
          regrouping.cc rows.cc
  PUBLIC ferrule_ir ferrule_streams
  PRIVATE ferrule_ops)
