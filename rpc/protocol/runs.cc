#include "rpc/protocol/runs.h"

#include <utility>

namespace ferrule::rpc {

std::unique_ptr<wire::SubmissionT> encode_request(const RunRequest& request, Payload& payload) {
  auto submission = std::make_unique<wire::SubmissionT>();
  submission->inputs = encode_types(request.inputs);
  if (const auto& frame = request.frame) {
    submission->frame = std::make_unique<wire::FrameT>(
        wire::FrameT{.format = static_cast<std::uint8_t>(frame->format),
                     .min_score = frame->limits.min_score,
                     .max_overlap = frame->limits.max_overlap});
  }
  for (const Tensor& input : request.inputs) payload.push_back(input.bytes());
  return submission;
}

RunRequest read_request(const wire::SubmissionT& submission, Channel& channel) {
  RunRequest request;
  channel.read(submission.inputs, request.inputs);
  if (const auto& frame = submission.frame)
    request.frame = {PixelFormat{frame->format}, {frame->min_score, frame->max_overlap}};
  return request;
}

void ResultsWriter::add(RunResult result) {
  wire::ResultT& encoded = *message_.results.emplace_back(std::make_unique<wire::ResultT>());
  encoded.outputs = std::make_unique<wire::OutputsT>();
  encoded.outputs->outputs = encode_types(result.outputs);
  encoded.outputs->counters = encode_counters(result.counters);
  encoded.outputs->is_full = result.is_full;
  for (const auto& [box, score, class_index] : result.detections) {
    encoded.detections.push_back(std::make_unique<wire::DetectionT>(
        wire::DetectionT{{}, box.left, box.top, box.right, box.bottom, score, class_index}));
  }
  for (Tensor& output : result.outputs)
    payload_.push_back(tensors_.emplace_back(std::move(output)).bytes());
  if (result.profile.empty()) return;
  payload_.emplace_back(profiles_.emplace_back(encode_profile(result.profile)));
  encoded.profile_bytes = static_cast<std::uint32_t>(payload_.back().size());
}

void ResultsWriter::add(const std::exception& failure) {
  message_.results.emplace_back(std::make_unique<wire::ResultT>())->failure =
      std::make_unique<wire::FailureT>(encode_failure(failure));
}

void ResultsWriter::send(Channel& channel) {
  channel.send(make_message(std::move(message_)), payload_);
}

RunResult read_result(const wire::ResultT& result, Channel& channel) {
  if (result.failure) fail_unexpected(make_message(*result.failure));
  if (!result.outputs) fail_protocol("an empty result");
  RunResult decoded{.counters = decode_counters(result.outputs->counters),
                    .is_full = result.outputs->is_full};
  channel.read(result.outputs->outputs, decoded.outputs);
  for (const auto& found : result.detections) {
    decoded.detections.push_back(
        {{found->left, found->top, found->right, found->bottom}, found->score, found->class_index});
  }
  if (result.profile_bytes == 0) return decoded;
  if (result.profile_bytes > channel.unread_bytes()) fail_protocol("a payload that is too short");
  Bytes profile(result.profile_bytes);
  channel.read(profile);
  decoded.profile = decode_profile(profile);
  return decoded;
}

}  // namespace ferrule::rpc
