// A bundle's model, compiled again to compare with it or to see inside it.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "toolkit/evaluate/layer_errors.h"
#include "toolkit/loader/compiler.h"

namespace ferrule {

class Recompiler {
 public:
  /// `request` names the model and fixes its inputs. `bundle` and `data` must outlive this.
  Recompiler(const Bundle& bundle, CompileRequest request, const Samples& data)
      : bundle_(bundle), data_(data), request_(std::move(request)) {}

  /// False if the reference is itself a bundle.
  bool has_model() const;

  /// The model in float, for the CPU; or the bundle that was given in its place.
  std::shared_ptr<const Bundle> reference() const;

  /// The bundle's own arithmetic on its own target, with every tensor as a further output.
  std::shared_ptr<const Bundle> with_tensors_kept() const;

  /// On the functional simulator, since every device gives the same integers.
  std::vector<LayerError> layer_errors(int workers, int threads) const;

 private:
  CompileRequest base_request() const;
  std::shared_ptr<const Bundle> with_layers_isolated() const;
  std::shared_ptr<const Bundle> in_float(bool keep_tensors) const;
  std::shared_ptr<const Bundle> taking_the_data(Bundle other) const;

  const Bundle& bundle_;
  const Samples& data_;
  CompileRequest request_;
};

/// How many threads should each run samples: one for each `threads` of this process's cores.
int default_workers(int threads, const Samples& data);

}  // namespace ferrule
