// A task's constants as the weight buffer and the table buffer hold them.
#pragma once

#include "base/file.h"
#include "compiler/accel/network.h"
#include "compiler/accel/parts.h"
#include "hw/isa/hardware.h"

namespace ferrule::accel {

/// The task's weight tiles, then any table or curve. Lanes past the last channel hold zeros.
Bytes pack_constants(const Task& task, const WeightLayout& layout, const isa::Hardware& hardware);

}  // namespace ferrule::accel
