#include "tests/api/c_client.h"

#include <stdlib.h>
#include <string.h>

#include "api/ferrule.h"

#define CHECK(condition) \
  if (!(condition)) return #condition

/// Whether a call gave this status and these words. Frees its error.
static bool refused(ferrule_status status, ferrule_error** error, const char* words) {
  const bool as_expected =
      status == FERRULE_BAD_INPUT && strstr(ferrule_error_message(*error), words) != NULL;
  ferrule_error_free(*error);
  *error = NULL;
  return as_expected;
}

const char* c_describe(const char* path) {
  ferrule_bundle* loaded = NULL;
  ferrule_bundle* bundle = NULL;
  void* file = NULL;
  size_t count = 0;
  CHECK(ferrule_bundle_load(path, &loaded, NULL) == FERRULE_OK);
  CHECK(ferrule_bundle_serialize(loaded, &file, &count, NULL) == FERRULE_OK);
  CHECK(ferrule_bundle_parse(file, count, &bundle, NULL) == FERRULE_OK);
  free(file);
  ferrule_bundle_free(loaded);

  const ferrule_port* input = ferrule_bundle_inputs(bundle, &count);
  CHECK(count == 1 && strcmp(input->name, "x") == 0);
  CHECK(input->dtype == FERRULE_FLOAT32 && input->rank == 2);
  CHECK(strcmp(input->shape[0].name, "batch") == 0 && input->shape[0].max == 8);
  CHECK(input->shape[1].min == 4 && input->shape[1].max == 4);
  CHECK(strcmp(ferrule_bundle_outputs(bundle, &count)->name, "y") == 0 && count == 1);
  CHECK(strcmp(ferrule_bundle_label(bundle, 1), "goldfish") == 0);
  CHECK(ferrule_bundle_label(bundle, 4) == NULL);
  ferrule_bundle_free(bundle);
  return NULL;
}

const char* c_run(const char* path, const char* device, int64_t (*allocations)(void),
                  int64_t* cycles, int64_t* allocated) {
  ferrule_bundle* bundle = NULL;
  ferrule_session* session = NULL;
  CHECK(ferrule_bundle_load(path, &bundle, NULL) == FERRULE_OK);
  CHECK(ferrule_session_open(bundle, device, 2, &session, NULL) == FERRULE_OK);
  ferrule_bundle_free(bundle);

  float values[8] = {0};
  const int64_t shape[] = {2, 4};
  const ferrule_tensor input = {FERRULE_FLOAT32, 2, shape, values};
  int64_t warm = 0;
  for (int round = 0; round < 4; ++round) {
    const ferrule_tensor* output = NULL;
    values[7] = (float)round;
    CHECK(ferrule_session_run(session, &input, 1, &output, NULL) == FERRULE_OK);
    CHECK(output->dtype == FERRULE_FLOAT32 && output->rank == 2 && output->shape[0] == 2);
    CHECK(((const float*)output->data)[7] == 2 * values[7]);
    if (round == 0) warm = allocations();
  }
  *allocated = allocations() - warm;
  if (!ferrule_session_counter(session, "cycles", cycles)) *cycles = -1;
  CHECK(!ferrule_session_counter(session, "bicycles", &warm));
  ferrule_session_free(session);
  return NULL;
}

const char* c_overlap(const char* path, const char* device) {
  ferrule_error* error = NULL;
  ferrule_bundle* bundle = NULL;
  ferrule_session* session = NULL;
  CHECK(ferrule_bundle_load(path, &bundle, NULL) == FERRULE_OK);
  CHECK(ferrule_session_open(bundle, device, 1, &session, NULL) == FERRULE_OK);
  ferrule_bundle_free(bundle);

  const int64_t shape[] = {1, 4};
  ferrule_tensor input = {FERRULE_FLOAT32, 2, shape, NULL};
  const ferrule_tensor* output = NULL;
  void* data = NULL;
  CHECK(refused(ferrule_session_input(session, 0, NULL, &data, &error), &error, "give its shape"));
  CHECK(refused(ferrule_session_input(session, 1, shape, &data, &error), &error, "no input 1"));
  for (int i = 0; i < FERRULE_MAX_PENDING; ++i) {
    CHECK(ferrule_session_input(session, 0, shape, &data, NULL) == FERRULE_OK);
    for (int k = 0; k < 4; ++k) ((float*)data)[k] = (float)(i + k);
    input.data = data;
    CHECK(ferrule_session_submit(session, &input, 1, NULL) == FERRULE_OK);
  }
  const float values[4] = {1, 2, 3, 4};
  input.data = values;
  CHECK(ferrule_session_pending(session) == FERRULE_MAX_PENDING);
  CHECK(refused(ferrule_session_submit(session, &input, 1, &error), &error, "the limit"));
  CHECK(refused(ferrule_session_run(session, &input, 1, &output, &error), &error, "pending"));
  const ferrule_detection* found = NULL;
  size_t count = 0;
  CHECK(refused(ferrule_session_wait_frame(session, &found, &count, &error), &error,
                "isn't a frame's"));
  for (int i = 0; i < FERRULE_MAX_PENDING; ++i) {
    CHECK(ferrule_session_wait(session, &output, NULL) == FERRULE_OK);
    CHECK(((const float*)output->data)[3] == (float)(2 * (i + 3)));
  }
  int64_t cycles = 0;
  CHECK(ferrule_session_counter(session, "cycles", &cycles) == (strcmp(device, "rtl") == 0));

  CHECK(ferrule_session_submit(session, &input, 1, NULL) == FERRULE_OK);
  ferrule_session_cancel(session);
  CHECK(ferrule_session_wait(session, &output, NULL) == FERRULE_DEVICE_FAULT);
  CHECK(ferrule_session_submit(session, &input, 1, NULL) == FERRULE_OK);
  ferrule_session_free(session);
  return NULL;
}

const char* c_make_mistakes(const char* path) {
  ferrule_error* error = NULL;
  ferrule_bundle* bundle = NULL;
  ferrule_session* session = NULL;
  CHECK(refused(ferrule_bundle_load("absent.frl", &bundle, &error), &error, "absent.frl"));
  CHECK(refused(ferrule_bundle_load(NULL, &bundle, &error), &error, "'path' must not be null"));
  CHECK(
      refused(ferrule_bundle_parse("text", 4, &bundle, &error), &error, "isn't a Ferrule bundle"));
  CHECK(ferrule_bundle_load("absent.frl", &bundle, NULL) == FERRULE_BAD_INPUT && bundle == NULL);

  CHECK(ferrule_bundle_load(path, &bundle, &error) == FERRULE_OK && error == NULL);
  CHECK(refused(ferrule_session_open(bundle, "gpu", 1, &session, &error), &error, "choose sim"));
  CHECK(refused(ferrule_session_open(bundle, "sim", 0, &session, &error), &error, "thread"));
  CHECK(ferrule_session_open(bundle, "sim", 1, &session, &error) == FERRULE_OK);

  const int64_t shape[] = {1, 4};
  const ferrule_tensor* outputs = NULL;
  ferrule_tensor input = {FERRULE_INT64, 2, shape, shape};
  CHECK(refused(ferrule_session_run(session, &input, 1, &outputs, &error), &error,
                "found int64[1, 4]"));
  CHECK(
      refused(ferrule_session_run(session, &input, 2, &outputs, &error), &error, "takes 1 input"));
  input.dtype = 99;
  CHECK(refused(ferrule_session_run(session, &input, 1, &outputs, &error), &error, "type 99"));
  input = (ferrule_tensor){FERRULE_FLOAT32, 2, shape, NULL};
  CHECK(refused(ferrule_session_run(session, &input, 1, &outputs, &error), &error, "null data"));
  ferrule_session_free(session);
  ferrule_bundle_free(bundle);
  return NULL;
}
