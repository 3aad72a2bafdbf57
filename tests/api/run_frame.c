// run_frame BUNDLE DEVICE FILE FORMAT WIDTH HEIGHT STRIDE: prints a frame's detections as JSON.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api/ferrule.h"

static long number(const char* text) { return strtol(text, NULL, 10); }

int main(int argc, char** argv) {
  static unsigned char bytes[1 << 16], second_plane[1 << 15];
  FILE* file = argc == 8 ? fopen(argv[3], "rb") : NULL;
  if (file == NULL) return FERRULE_BAD_INPUT;
  const size_t size = fread(bytes, 1, sizeof bytes, file);
  fclose(file);
  ferrule_frame frame = {sizeof frame, (int)number(argv[4]),   number(argv[5]), number(argv[6]),
                         bytes,        (size_t)number(argv[7])};
  if (frame.format == FERRULE_NV12) {
    const size_t first = (size_t)frame.height * frame.stride_bytes;
    frame.chroma = memcpy(second_plane, bytes + first, size - first);
    memset(bytes + first, 0, size - first);
  }

  ferrule_error* error = NULL;
  ferrule_bundle* bundle = NULL;
  ferrule_session* session = NULL;
  const ferrule_detection* found = NULL;
  size_t count = 0;
  ferrule_status status = ferrule_bundle_load(argv[1], &bundle, &error);
  if (status == FERRULE_OK) status = ferrule_session_open(bundle, argv[2], 1, &session, &error);
  if (status == FERRULE_OK) status = ferrule_session_submit_frame(session, &frame, &error);
  if (status == FERRULE_OK) status = ferrule_session_wait_frame(session, &found, &count, &error);
  for (size_t i = 0; i < count; ++i) {
    printf("%c[%f, %f, %f, %f, %.9f, %d]", i == 0 ? '[' : ',', found[i].left, found[i].top,
           found[i].right, found[i].bottom, found[i].score, found[i].class_index);
  }
  puts(status == FERRULE_OK ? "]" : ferrule_error_message(error));
  ferrule_error_free(error);
  ferrule_session_free(session);
  ferrule_bundle_free(bundle);
  return status;
}
