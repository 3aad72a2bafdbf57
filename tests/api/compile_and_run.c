// compile_and_run MODEL BUNDLE: quantizes a model that takes "image", saves it, and prints its
// output for a ramp of values. tests/cli compares that with ONNX Runtime.
#include <stdio.h>

#include "api/ferrule.h"

enum { side = 16, size = 3 * side * side };

static bool open_samples(void* context, const ferrule_port* inputs, size_t count,
                         int64_t* samples) {
  (void)context;
  *samples = 1;
  return count == 1 && inputs[0].shape[0].max == 1;
}

static bool read_sample(void* context, int64_t sample, ferrule_tensor* inputs) {
  inputs[0] = *(const ferrule_tensor*)context;
  return sample == 0;
}

int main(int argc, char** argv) {
  if (argc != 3) return FERRULE_BAD_INPUT;
  float ramp[size];
  for (int i = 0; i < size; ++i) ramp[i] = (float)i / 256 - 1;
  const int64_t shape[] = {1, 3, side, side};
  ferrule_tensor image = {FERRULE_FLOAT32, 4, shape, ramp};

  const ferrule_fixed_input batch_of_one = {"image", {.rank = 4, .shape = shape}};
  const ferrule_calibration calibration = {open_samples, read_sample};
  const ferrule_compile_options options = {.struct_size = sizeof options,
                                           .fixed_inputs = &batch_of_one,
                                           .fixed_input_count = 1,
                                           .calibration = &calibration,
                                           .context = &image};
  ferrule_error* error = NULL;
  ferrule_bundle* bundle = NULL;
  ferrule_session* session = NULL;
  const ferrule_tensor* output = NULL;
  const bool failed = ferrule_compile(argv[1], &options, &bundle, &error) ||
                      ferrule_bundle_save(bundle, argv[2], &error) ||
                      ferrule_session_open(bundle, "sim", 1, &session, &error) ||
                      ferrule_session_run(session, &image, 1, &output, &error);
  if (failed) {
    fprintf(stderr, "%s\n", ferrule_error_message(error));
  } else {
    for (int64_t i = 0; i < output->shape[1]; ++i) printf("%g\n", ((const float*)output->data)[i]);
  }
  ferrule_session_free(session);
  ferrule_bundle_free(bundle);
  ferrule_error_free(error);
  return failed;
}
