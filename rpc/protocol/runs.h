// Overlapped runs and their results, in messages. Whatever a peer got wrong throws `Disconnected`.
#pragma once

#include <list>
#include <memory>

#include "rpc/protocol/channel.h"
#include "runtime/run_queue.h"

namespace ferrule::rpc {

/// Appends the inputs to `payload`, which then refers to them.
std::unique_ptr<wire::SubmissionT> encode_request(const RunRequest& request, Payload& payload);

/// Reads the inputs from the channel's payload.
RunRequest read_request(const wire::SubmissionT& submission, Channel& channel);

/// Gathers a `Results` message, and keeps what its payload refers to.
class ResultsWriter {
 public:
  void add(RunResult result);
  void add(const std::exception& failure);

  std::int64_t payload_bytes() const { return size_bytes(payload_); }
  void send(Channel& channel);

 private:
  wire::ResultsT message_;
  Payload payload_;
  std::vector<Tensor> tensors_;
  std::list<Bytes> profiles_;
};

/// Reads the outputs and profile from the channel's payload. Throws the run's failure, if it has
/// one.
RunResult read_result(const wire::ResultT& result, Channel& channel);

}  // namespace ferrule::rpc
