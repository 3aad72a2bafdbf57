// Ferrule's C API. libferrule_runtime has everything here but the compiler; libferrule has all.
//
// A function that can fail gives a status. On failure it also sets *error, unless `error` is null,
// and the caller frees that. Of the others, only *_free accept null. A bundle may be shared between
// threads; a session serves one thread at a time, except that one may submit while another waits.
//
// Later releases only add to this: functions, statuses, element types, and members at the end of a
// struct that starts with `struct_size`. Every other struct keeps its layout.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define FERRULE_API __attribute__((visibility("default")))

/// Such as "0.1.0".
FERRULE_API const char* ferrule_version(void);

// Errors

/// The values are the command line's exit statuses. Any but FERRULE_OK is a failure.
typedef int ferrule_status;
enum {
  FERRULE_OK = 0,
  FERRULE_CHECK_FAILED = 1,  ///< One that the caller asked for, such as "min-sqnr".
  FERRULE_BAD_INPUT = 2,
  FERRULE_DEVICE_FAULT = 3,
};

typedef struct ferrule_error ferrule_error;

/// Names the cause and the way out. It may quote names from the model, byte for byte.
FERRULE_API const char* ferrule_error_message(const ferrule_error* error);

/// How a device failed. Take an unknown value for FERRULE_OTHER_FAILURE.
typedef int ferrule_device_failure;
enum {
  FERRULE_OTHER_FAILURE = 0,  ///< None of the below, or another status than FERRULE_DEVICE_FAULT.
  FERRULE_HANG = 1,           ///< The accelerator stopped and was reset; the session can run again.
  FERRULE_LOST_CONNECTION = 2,  ///< A server couldn't be reached or went away; open a new session.
  FERRULE_JOB_FAULT = 3,        ///< The accelerator refused an instruction, and will do so again.
};

FERRULE_API ferrule_device_failure ferrule_error_device_failure(const ferrule_error* error);

FERRULE_API void ferrule_error_free(ferrule_error* error);

// Tensors

typedef uint8_t ferrule_dtype;
enum {
  FERRULE_BOOL,
  FERRULE_INT8,
  FERRULE_INT16,
  FERRULE_INT32,
  FERRULE_INT64,
  FERRULE_UINT8,
  FERRULE_UINT16,
  FERRULE_UINT32,
  FERRULE_UINT64,
  FERRULE_FLOAT16,
  FERRULE_BFLOAT16,
  FERRULE_FLOAT32,
  FERRULE_FLOAT64,
};

/// The size of one element, or 0 for an unknown type.
FERRULE_API size_t ferrule_dtype_bytes(ferrule_dtype dtype);

/// A view of a row-major array, which need not be aligned.
typedef struct ferrule_tensor {
  ferrule_dtype dtype;
  size_t rank;
  const int64_t* shape;
  const void* data;
} ferrule_tensor;

/// The sizes that a dimension may have. A static one has `min` equal to `max`, and one without an
/// upper bound has INT64_MAX.
typedef struct ferrule_dimension {
  const char* name;
  int64_t min;
  int64_t max;
} ferrule_dimension;

/// One of a model's inputs or outputs.
typedef struct ferrule_port {
  const char* name;
  ferrule_dtype dtype;
  size_t rank;
  const ferrule_dimension* shape;
} ferrule_port;

// Bundles. A bundle holds native code: load only those that you would run as programs.

typedef struct ferrule_bundle ferrule_bundle;

FERRULE_API ferrule_status ferrule_bundle_load(const char* path, ferrule_bundle** bundle,
                                               ferrule_error** error);

/// From the contents of a bundle file, which the caller may then free.
FERRULE_API ferrule_status ferrule_bundle_parse(const void* data, size_t size_bytes,
                                                ferrule_bundle** bundle, ferrule_error** error);

/// After a failure, an earlier file at `path` is untouched.
FERRULE_API ferrule_status ferrule_bundle_save(const ferrule_bundle* bundle, const char* path,
                                               ferrule_error** error);

/// Gives the contents of the bundle's file, which the caller releases with free().
FERRULE_API ferrule_status ferrule_bundle_serialize(const ferrule_bundle* bundle, void** data,
                                                    size_t* size_bytes, ferrule_error** error);

FERRULE_API void ferrule_bundle_free(ferrule_bundle* bundle);

/// These two give arrays in the model's order, which last as long as `bundle`.
FERRULE_API const ferrule_port* ferrule_bundle_inputs(const ferrule_bundle* bundle, size_t* count);
FERRULE_API const ferrule_port* ferrule_bundle_outputs(const ferrule_bundle* bundle, size_t* count);

/// The name of a class, or null if the bundle has none for it.
FERRULE_API const char* ferrule_bundle_label(const ferrule_bundle* bundle, size_t index);

/// What calibration measured, as JSON that people can edit; null if there was none.
FERRULE_API const char* ferrule_bundle_ranges(const ferrule_bundle* bundle);

// Boards

/// Loads a .bit or .bin file into the FPGA of `device`, as `ferrule program` does. `target` is the
/// preset or TOML file that it was built for. Either may be null for its default.
FERRULE_API ferrule_status ferrule_program(const char* bitstream_path, const char* device,
                                           const char* target, ferrule_error** error);

// Sessions

typedef struct ferrule_session ferrule_session;

/// Loads a bundle onto a device: one that the command line takes, or null for its default. Host
/// code runs on `threads` threads. The session may outlive `bundle`.
FERRULE_API ferrule_status ferrule_session_open(const ferrule_bundle* bundle, const char* device,
                                                int threads, ferrule_session** session,
                                                ferrule_error** error);

FERRULE_API void ferrule_session_free(ferrule_session* session);

/// One inference. *outputs gets a tensor for each of the model's outputs, valid until the session
/// next runs or is freed. On "sim", repeated runs at one shape allocate nothing.
FERRULE_API ferrule_status ferrule_session_run(ferrule_session* session,
                                               const ferrule_tensor* inputs, size_t input_count,
                                               const ferrule_tensor** outputs,
                                               ferrule_error** error);

/// Gives memory for an input, which saves a copy if it is then the `data` of that input in the
/// session's next run or, while runs are pending, its next submit. Either call ends its life. Where
/// it can, it lies in the device's own memory. `shape` has the input's rank, and may be null if the
/// input has no open dimension.
FERRULE_API ferrule_status ferrule_session_input(ferrule_session* session, size_t index,
                                                 const int64_t* shape, void** data,
                                                 ferrule_error** error);

/// Returns the bundle's state, if it was compiled with any, to zeros with each open dimension at
/// its least. Runs are refused until then once the state is full, or a device has failed in one.
FERRULE_API ferrule_status ferrule_session_reset(ferrule_session* session, ferrule_error** error);

/// Reads a counter such as "cycles", summed over the inference that was last run or waited for.
/// False if the device didn't count one of that name.
FERRULE_API bool ferrule_session_counter(const ferrule_session* session, const char* name,
                                         int64_t* value);

// Overlapped runs. One's host code and transfers take place during another's job. Results come in
// the order in which runs were submitted. While any is pending, the session can't run or be reset.
//
// Bad input fails its own run alone. A device's failure also ends, with the same error, each run
// that was submitted before a wait reported it. Freeing a session abandons its pending runs.

enum { FERRULE_MAX_PENDING = 16 };

/// Starts an inference, and returns at once. The caller may then reuse the inputs' memory. Refuses
/// if FERRULE_MAX_PENDING runs haven't been waited for.
FERRULE_API ferrule_status ferrule_session_submit(ferrule_session* session,
                                                  const ferrule_tensor* inputs, size_t input_count,
                                                  ferrule_error** error);

/// Waits for the oldest pending run, and gives what `ferrule_session_run` would have. The outputs
/// are valid until the session next runs, waits or is freed.
FERRULE_API ferrule_status ferrule_session_wait(ferrule_session* session,
                                                const ferrule_tensor** outputs,
                                                ferrule_error** error);

/// How many runs haven't been waited for.
FERRULE_API size_t ferrule_session_pending(const ferrule_session* session);

/// Makes the wait for each pending run fail. A state then needs a reset. Any thread may call this.
FERRULE_API void ferrule_session_cancel(ferrule_session* session);

// Frames, for a classifier or detector that was compiled with a size for photos. They share the
// queue of overlapped runs, and are converted, resized and decoded where the model runs.

/// The YUV formats have BT.601's colours and limited range, and an even width.
typedef int ferrule_pixel_format;
enum {
  FERRULE_RGB,   ///< Three bytes for each pixel.
  FERRULE_YUYV,  ///< Y, U, Y and V for each two pixels.
  FERRULE_NV12,  ///< A plane of Y, and one with U and V for each 2x2 pixels. Its height is even.
};

/// Zero in any member after `data` asks for its default.
typedef struct ferrule_frame {
  size_t struct_size;  ///< Its sizeof.
  ferrule_pixel_format format;
  int64_t width;  ///< Each side has at most 16,384 pixels.
  int64_t height;
  const void* data;
  size_t stride_bytes;  ///< From one row to the next. By default, rows have no gaps.
  const void* chroma;   ///< NV12's second plane, with the same stride. By default it follows Y.
  float min_score;      ///< Of a detector's boxes: 0.25 by default.
  float max_overlap;    ///< Of two boxes of a class, as intersection over union: 0.45 by default.
} ferrule_frame;

typedef struct ferrule_detection {
  float left, top, right,
      bottom;  ///< In the frame's pixels. A classifier's box is the whole frame.
  float score;
  int32_t class_index;
} ferrule_detection;

/// As `ferrule_session_submit`.
FERRULE_API ferrule_status ferrule_session_submit_frame(ferrule_session* session,
                                                        const ferrule_frame* frame,
                                                        ferrule_error** error);

/// As `ferrule_session_wait`, if the oldest pending run is a frame's. Gives a detector's boxes, at
/// most 300, or a classifier's five best classes. The best comes first.
FERRULE_API ferrule_status ferrule_session_wait_frame(ferrule_session* session,
                                                      const ferrule_detection** detections,
                                                      size_t* count, ferrule_error** error);

// The compiler

/// Data to calibrate on, which is read a sample at a time. A callback that gives false stops the
/// compilation.
typedef struct ferrule_calibration {
  /// Learns the model's inputs, and says how many samples there are.
  bool (*open)(void* context, const ferrule_port* inputs, size_t input_count, int64_t* samples);

  /// Fills in a tensor for each input, valid until the next call. May be asked for a sample again.
  bool (*read)(void* context, int64_t sample, ferrule_tensor* inputs);
} ferrule_calibration;

/// Fixes the shape of the input called `name`, and its value too unless `value.data` is null. So a
/// value without elements needs some pointer too.
typedef struct ferrule_fixed_input {
  const char* name;
  ferrule_tensor value;
} ferrule_fixed_input;

/// What a model expects of a pixel `p`: (p / 255 - mean) / std.
typedef struct ferrule_camera {
  const float* mean;
  const float* std;
  size_t count;  ///< Of each: one, or one for each channel.
} ferrule_camera;

/// Zero in any member asks for its default.
typedef struct ferrule_compile_options {
  size_t struct_size;  ///< Its sizeof. Zero stands for the size in the first release.

  const char* target;  ///< A preset or a TOML file; "pynq-z2" by default.

  const char* const* hosts;  ///< CPUs to generate code for; "native" and the board's by default.
  size_t host_count;

  const ferrule_fixed_input* fixed_inputs;
  size_t fixed_input_count;

  const ferrule_dimension* dimensions;  ///< The ranges of open dimensions, by name.
  size_t dimension_count;

  const ferrule_calibration* calibration;  ///< Without it or `ranges`, a float model stays float.
  const char* ranges;  ///< The path of a file that holds what `ferrule_bundle_ranges` gave.

  const char* const* float_layers;  ///< Layers that stay float, by name or display name.
  size_t float_layer_count;
  double goal_sqnr_db;  ///< More layers stay float until the outputs are this accurate.

  ferrule_camera camera;  ///< Makes the image input take uint8 NHWC pixels.

  /// An earlier bundle of this model. Its target, hosts, ranges, float layers and camera serve
  /// where the members above give none.
  const ferrule_bundle* like;

  bool keep_tensors;  ///< Each layer's result follows the outputs, in float32, under its name.

  /// Hears that `done` of `total` parts of a stage are finished. False stops the compilation.
  bool (*progress)(void* context, const char* stage, int64_t done, int64_t total);

  void* context;  ///< For all callbacks.

  /// Further options as NAME=VALUE, named as on the command line: "min-sqnr=20" or "dump=stages".
  /// They are applied after the members above.
  const char* const* settings;
  size_t setting_count;

  /// With the setting "state=IN=OUT", calibration runs its samples in order. These are the samples,
  /// in ascending order, before which it resets the state. It is read after `calibration->open`.
  const int64_t* (*sequence_starts)(void* context, size_t* count);
} ferrule_compile_options;

/// Compiles the model at `path`, in any format that the command line takes. `options` may be null.
FERRULE_API ferrule_status ferrule_compile(const char* path, const ferrule_compile_options* options,
                                           ferrule_bundle** bundle, ferrule_error** error);

/// One output of a quantized model beside the float model's, on a few calibration samples.
typedef struct ferrule_accuracy {
  const char* name;
  int64_t samples;
  double sqnr_db;
  int64_t classified;  ///< How many classes it picked; zero unless it is a classifier's.
  int64_t agreeing;    ///< How many of those are float's.
} ferrule_accuracy;

/// What the compiler found when it checked `bundle`. The arrays last as long as `bundle`, and are
/// empty if that came from a file. The first has an entry for each output if there were samples.
/// The second says why the bundle is probably not what the user wants.
FERRULE_API const ferrule_accuracy* ferrule_bundle_accuracy(const ferrule_bundle* bundle,
                                                            size_t* count);
FERRULE_API const char* const* ferrule_bundle_warnings(const ferrule_bundle* bundle, size_t* count);

// Graphs made by hand, of ONNX's operators. Values are known by their names.

/// `text` if that isn't null, and otherwise `value`: an int64 or float32 scalar or vector, or any
/// tensor for an attribute called "value".
typedef struct ferrule_attribute {
  const char* name;
  const char* text;
  ferrule_tensor value;
} ferrule_attribute;

/// It takes its first output's name.
typedef struct ferrule_node {
  const char* operation;      ///< Such as "Conv".
  const char* const* inputs;  ///< An omitted one is "".
  size_t input_count;
  const char* const* outputs;
  size_t output_count;
  const ferrule_attribute* attributes;
  size_t attribute_count;
} ferrule_node;

typedef struct ferrule_graph {
  size_t struct_size;  ///< As in `ferrule_compile_options`.
  int64_t opset;
  const ferrule_port* inputs;
  size_t input_count;
  const ferrule_fixed_input* constants;
  size_t constant_count;
  const ferrule_node* nodes;
  size_t node_count;
  const char* const* outputs;
  size_t output_count;
} ferrule_graph;

FERRULE_API ferrule_status ferrule_compile_graph(const ferrule_graph* graph,
                                                 const ferrule_compile_options* options,
                                                 ferrule_bundle** bundle, ferrule_error** error);

#ifdef __cplusplus
}
#endif
