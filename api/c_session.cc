// The C API's devices and sessions.
#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "api/c_boundary.h"
#include "api/c_types.h"
#include "devices/devices.h"
#include "runtime/ports.h"

using namespace ferrule;

struct ferrule_session {
  std::shared_ptr<const Bundle> bundle;
  std::unique_ptr<Session> session;

  // The inputs of the next run, which may lie in the device's memory, and of the next submit.
  std::vector<Tensor> to_run = session->make_inputs();
  std::vector<Tensor> to_submit = std::vector<Tensor>(to_run.size());

  RunResult last;  ///< A run's outputs stay in the session instead.
  std::vector<ferrule_tensor> outputs = std::vector<ferrule_tensor>(bundle->outputs.size());
  std::vector<ferrule_detection> detections;
};

namespace {

static_assert(FERRULE_MAX_PENDING == max_pending_runs &&
              PixelFormat{FERRULE_YUYV} == PixelFormat::yuyv &&
              PixelFormat{FERRULE_NV12} == PixelFormat::nv12);

void take_inputs(std::span<const Port> ports, const ferrule_tensor* views, std::size_t count,
                 std::span<Tensor> tensors) {
  check_input_count(ports, count);
  for (std::size_t i = 0; i < count; ++i) {
    // Checked first, since a wrong type or shape would make the copy overrun the caller's data.
    const ferrule_tensor& view = non_null(views, "inputs")[i];
    check_input(ports[i], dtype_of(view), shape_of(view));
    copy_into(tensors[i], view);
  }
}

RunRequest request_for(const ferrule_frame& frame) {
  require(frame.struct_size >= sizeof frame, "a frame's struct_size is {}; set it to its sizeof",
          frame.struct_size);
  require(frame.format >= 0 && frame.format <= FERRULE_NV12, "the pixel format {} is unknown",
          frame.format);
  FrameOptions options{static_cast<PixelFormat>(frame.format)};
  if (frame.min_score != 0) options.limits.min_score = frame.min_score;
  if (frame.max_overlap != 0) options.limits.max_overlap = frame.max_overlap;

  Tensor pixels;
  pixels.reset(DType::uint8, frame_shape(options.format, frame.width, frame.height));
  const auto rows = static_cast<std::size_t>(pixels.shape()[0]);
  const std::size_t row_bytes = pixels.bytes().size() / rows;
  const std::size_t stride = frame.stride_bytes != 0 ? frame.stride_bytes : row_bytes;
  require(stride >= row_bytes, "a frame's stride of {} bytes is less than its rows' {}", stride,
          row_bytes);
  const void* plane = non_null(frame.data, "frame->data");
  for (std::size_t row = 0, first = 0; row < rows; ++row) {
    if (std::cmp_equal(row, frame.height) && frame.chroma != nullptr) {
      plane = frame.chroma;
      first = row;
    }
    std::copy_n(static_cast<const std::byte*>(plane) + (row - first) * stride, row_bytes,
                &pixels.bytes()[row * row_bytes]);
  }
  return {{pixels}, options};
}

void await_oldest(ferrule_session& session, bool is_frame) {
  RunQueue& queue = session.session->queue();
  require(queue.pending() == 0 || queue.is_oldest_a_frame() == is_frame,
          "the oldest pending run {} a frame's; wait for it with ferrule_session_wait{}",
          is_frame ? "isn't" : "is", is_frame ? "" : "_frame");
  session.last = queue.wait();
}

}  // namespace

ferrule_status ferrule_program(const char* bitstream_path, const char* device, const char* target,
                               ferrule_error** error) {
  return guarded(error, [&] {
    program_device(device != nullptr ? device : "", "", non_null(bitstream_path, "bitstream_path"),
                   target != nullptr ? target : "");
  });
}

ferrule_status ferrule_session_open(const ferrule_bundle* bundle, const char* device, int threads,
                                    ferrule_session** session, ferrule_error** error) {
  return guarded(error, [&] {
    *non_null(session, "session") = nullptr;
    const std::shared_ptr<const Bundle>& contents = contents_of(*non_null(bundle, "bundle"));
    const SessionOptions options{.threads = threads,
                                 .apertures = &apertures_of(*bundle),
                                 .device = device_or_default(device != nullptr ? device : "")};
    *session = new ferrule_session{
        contents, open_device(device != nullptr ? device : "")->load(contents, options)};
  });
}

void ferrule_session_free(ferrule_session* session) { delete session; }

ferrule_status ferrule_session_run(ferrule_session* session, const ferrule_tensor* inputs,
                                   size_t input_count, const ferrule_tensor** outputs,
                                   ferrule_error** error) {
  return guarded(error, [&] {
    *non_null(outputs, "outputs") = nullptr;
    non_null(session, "session")->session->queue().require_idle("run");
    take_inputs(session->bundle->inputs, inputs, input_count, session->to_run);
    session->last.counters.reset();
    std::ranges::transform(session->session->run(session->to_run), session->outputs.begin(),
                           view_of);
    session->last.counters = session->session->counters();
    *outputs = session->outputs.data();
  });
}

ferrule_status ferrule_session_input(ferrule_session* session, size_t index, const int64_t* shape,
                                     void** data, ferrule_error** error) {
  return guarded(error, [&] {
    *non_null(data, "data") = nullptr;
    const std::vector<Port>& ports = non_null(session, "session")->bundle->inputs;
    require(index < ports.size(), "the model has no input {}; it takes {}", index, describe(ports));
    const Port& port = ports[index];
    require(shape != nullptr || std::ranges::all_of(port.shape, is_static),
            "input '{}' is {}, so give its shape", port.name, describe(port));
    Extents extents(port.shape.size());
    for (std::size_t i = 0; i < extents.size(); ++i)
      extents[i] = shape != nullptr ? shape[i] : port.shape[i].min;
    check_input(port, port.dtype, extents);
    // Pending runs may be using the device's memory.
    Tensor& tensor =
        (session->session->queue().pending() == 0 ? session->to_run : session->to_submit)[index];
    tensor.reset(port.dtype, extents);
    *data = tensor.bytes().data();
  });
}

ferrule_status ferrule_session_reset(ferrule_session* session, ferrule_error** error) {
  return guarded(error, [&] { non_null(session, "session")->session->reset(); });
}

bool ferrule_session_counter(const ferrule_session* session, const char* name, int64_t* value) {
  const std::optional<isa::Counters>& counted = session->last.counters;
  const auto counter =
      std::ranges::find(isa::counters, std::string_view(name), &isa::CounterInfo::name);
  if (!counted || counter == isa::counters.end()) return false;
  *value = *counted.*counter->member;
  return true;
}

ferrule_status ferrule_session_submit(ferrule_session* session, const ferrule_tensor* inputs,
                                      size_t input_count, ferrule_error** error) {
  return guarded(error, [&] {
    take_inputs(non_null(session, "session")->bundle->inputs, inputs, input_count,
                session->to_submit);
    std::vector<Tensor> next(input_count);
    session->session->queue().submit({session->to_submit});
    session->to_submit = std::move(next);
  });
}

ferrule_status ferrule_session_wait(ferrule_session* session, const ferrule_tensor** outputs,
                                    ferrule_error** error) {
  return guarded(error, [&] {
    *non_null(outputs, "outputs") = nullptr;
    await_oldest(*non_null(session, "session"), false);
    std::ranges::transform(session->last.outputs, session->outputs.begin(), view_of);
    *outputs = session->outputs.data();
  });
}

size_t ferrule_session_pending(const ferrule_session* session) {
  return session->session->queue().pending();
}

void ferrule_session_cancel(ferrule_session* session) { session->session->queue().cancel(); }

ferrule_status ferrule_session_submit_frame(ferrule_session* session, const ferrule_frame* frame,
                                            ferrule_error** error) {
  return guarded(error, [&] {
    non_null(session, "session")->session->queue().submit(request_for(*non_null(frame, "frame")));
  });
}

ferrule_status ferrule_session_wait_frame(ferrule_session* session,
                                          const ferrule_detection** detections, size_t* count,
                                          ferrule_error** error) {
  return guarded(error, [&] {
    *non_null(detections, "detections") = nullptr;
    *non_null(count, "count") = 0;
    non_null(session, "session")->detections.clear();
    session->detections.reserve(max_detections);
    await_oldest(*session, true);
    for (const auto& [box, score, class_index] : session->last.detections)
      session->detections.push_back({box.left, box.top, box.right, box.bottom, score, class_index});
    *detections = session->detections.data();
    *count = session->detections.size();
  });
}
