// What a user says about a model's photos and its head. The compiler needs none of it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "runtime/bundle.h"
#include "toolkit/loader/compiler.h"

namespace ferrule {

/// Each is the option of `ferrule compile` that has its name, and is empty if that wasn't given.
struct PhotoOptions {
  std::string preprocess;
  std::string resize;  ///< "N" or "HxW".
  std::optional<std::int64_t> crop;
  bool letterbox = false;
  std::optional<std::int64_t> pad;
  std::string place;
  bool bgr = false;
  std::vector<float> mean, std;
  std::string detect;
};

struct PhotoDescription {
  std::optional<Preprocessing> preprocessing;
  Head head = Head::none;
};

/// Refuses options that are wrong whatever the model is.
PhotoDescription resolve(const PhotoOptions& options);

/// For --camera: has the model itself normalise pixels as `photos` says.
void take_pixels(CompileRequest& request, const PhotoDescription& photos);

/// Refuses a description or labels that don't suit the bundle's ports.
void add_descriptions(Bundle& bundle, const PhotoDescription& photos,
                      std::vector<std::string> labels);

}  // namespace ferrule
