find_package(nlohmann_json REQUIRED)

ferrule_library(quantize
  SOURCES adopt.cc annotation.cc calibrate.cc calibrated_formats.cc calibrator.cc camera.cc
          channel_arithmetic.cc channel_formats.cc channels.cc curves.cc decisions.cc elementwise.cc
          equalize.cc finite.cc float_original.cc float_reasons.cc format_groups.cc gate_forms.cc
          goal.cc head_packing.cc histogram.cc host_run.cc importance.cc job_forms.cc
          kept_tensors.cc layer.cc lower.cc opening.cc own_formats.cc own_forms.cc prepare.cc
          quantize.cc range_keys.cc ranges_file.cc reference.cc relevance.cc remedies.cc roles.cc
          row_formats.cc row_forms.cc row_rules.cc scales.cc sensitivity.cc shared_parameters.cc
          spectra.cc stored_names.cc strided_view.cc switchboard.cc twins.cc weights.cc widening.cc
          window_forms.cc
  PUBLIC ferrule_executor ferrule_ir ferrule_metrics
  PRIVATE ferrule_host ferrule_ops ferrule_passes nlohmann_json::nlohmann_json)
