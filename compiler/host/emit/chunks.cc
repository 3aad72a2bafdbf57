#include "compiler/host/emit/chunks.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/MDBuilder.h>

#include <bit>
#include <cmath>
#include <set>

#include "compiler/host/emit/abi.h"
#include "compiler/host/emit/tile.h"
#include "compiler/host/plan/formula.h"
#include "compiler/host/plan/tiling.h"

namespace ferrule::host {
namespace {

using llvm::Value;

/// The axes of chunks: the kernel's outer ones, then runs of rows, then runs of columns.
std::vector<ir::Axis> chunk_axes(const Kernel& kernel, const RegisterTiling& tiling) {
  const auto runs = [](const ir::Dim& extent, std::int64_t length) {
    return (extent + (length - 1)) / length;
  };
  std::vector<ir::Axis> axes = kernel.outer;
  axes.push_back(make_axis("row run", runs(count_points(kernel.rows), tiling.chunk_rows)));
  axes.push_back(make_axis("column run", runs(kernel.column.extent, tiling.chunk_columns)));
  return axes;
}

class ChunkWriter {
 public:
  ChunkWriter(Builder& b, const CpuModel& cpu, const Kernel& kernel, const RegisterTiling& tiling,
              const Longest& longest, Values arrays)
      : b_(b),
        cpu_(cpu),
        kernel_(kernel),
        tiling_(tiling),
        longest_(longest),
        arrays_(std::move(arrays)) {}

  void write(Scope scope, Value* chunk) {
    const std::vector<ir::Axis> axes = chunk_axes(kernel_, tiling_);
    scope.bind_point(axes, chunk);
    const ir::Dim row_count = count_points(kernel_.rows);
    Value* last_row = scope.emit(row_count - 1);
    const bool is_ragged = row_count % tiling_.rows != 0;

    for_run(
        scope, axes.end()[-2], tiling_.chunk_rows, row_count, tiling_.rows, [&](Value* first_row) {
          // Rows past the end repeat the last, which needs no second copy of the tile.
          std::vector<Scope> rows(tiling_.rows, scope);
          for (std::int64_t i = 0; i < tiling_.rows; ++i) {
            Value* row = b_.CreateNSWAdd(first_row, b_.index(i));
            rows[i].bind_point(kernel_.rows, is_ragged && i > 0 ? b_.smaller(row, last_row) : row);
          }
          write_columns(scope, axes.back(), rows);
        });
  }

 private:
  double count_steps(const ir::Dim& extent, std::int64_t step) const {
    return std::ceil(expected(extent, longest_) / static_cast<double>(step));
  }

  /// Steps through the part of [0, extent) that is run number `run`, of `length`.
  void for_run(const Scope& scope, const ir::Axis& run, std::int64_t length, const ir::Dim& extent,
               std::int64_t step, const std::function<void(Value*)>& body) {
    const ir::Index begin = run.index() * length;
    if (length == step || ir::proven(ir::at_most(extent, step))) {
      body(scope.emit(begin));
    } else {
      b_.loop(scope.emit(begin), scope.emit(ir::min(begin + length, extent)), step, body,
              count_steps(extent, step) / count_steps(extent, length));
    }
  }

  /// A map's few tiles are written out, so that their instructions can interleave.
  void write_columns(const Scope& scope, const ir::Axis& run, std::span<const Scope> rows) {
    constexpr std::int64_t most_unrolled_tiles = 3;
    const ir::Dim& extent = kernel_.column.extent;
    if (extent.is_static() && extent.value() <= most_unrolled_tiles * tiling_.columns &&
        extent.value() <= tiling_.chunk_columns && folded_axes(kernel_.body).empty()) {
      for (std::int64_t first = 0; first < extent.value(); first += tiling_.columns)
        write_tile(rows, b_.index(first));
      return;
    }
    for_run(scope, run, tiling_.chunk_columns, extent, tiling_.columns,
            [&](Value* first) { write_tile(rows, first); });
  }

  /// A whole tile or, at the end of the columns, a masked one.
  void write_tile(std::span<const Scope> rows, Value* first) {
    const ir::Dim& extent = kernel_.column.extent;
    const ir::Dim left_over = extent % tiling_.columns;
    const auto whole = [&]() -> Value* {
      emit_tile(b_, cpu_, kernel_, longest_, arrays_, rows,
                {kernel_.column, first, static_cast<unsigned>(tiling_.columns)});
      return nullptr;
    };
    const auto partial = [&]() -> Value* {
      // Without AVX-512, a masked access goes lane by lane, so a map takes just the lanes that it
      // needs.
      const bool is_exact =
          left_over.is_static() && cpu_.vector_bytes < 64 && folded_axes(kernel_.body).empty();
      const auto count = static_cast<unsigned>(is_exact ? left_over.value()
                                               : left_over.is_static()
                                                   ? std::bit_ceil<std::uint64_t>(left_over.value())
                                                   : tiling_.columns);
      Value* active = rows.front().emit(left_over);
      Value* mask = b_.CreateICmpSLT(lane_numbers(b_, count), b_.spread(active, count));
      emit_tile(b_, cpu_, kernel_, longest_, arrays_, rows,
                {kernel_.column, rows.front().emit(extent - left_over), count,
                 left_over == count ? nullptr : mask});
      return nullptr;
    };
    Value* fits = left_over == 0
                      ? b_.getTrue()
                      : b_.CreateICmpSLE(first, rows.front().emit(extent - tiling_.columns));
    const double whole_tiles =
        std::floor(expected(extent, longest_) / static_cast<double>(tiling_.columns));
    b_.branch(fits, whole, partial, whole_tiles / count_steps(extent, tiling_.columns));
  }

  Builder& b_;
  const CpuModel& cpu_;
  const Kernel& kernel_;
  const RegisterTiling& tiling_;
  const Longest& longest_;
  Values arrays_;
};

/// Tells LLVM that a map's store changes nothing that it loads, so that what its rows share is
/// loaded once.
void part_loads_from_stores(llvm::Function& function) {
  llvm::MDBuilder metadata(function.getContext());
  llvm::MDNode* result = llvm::MDNode::get(
      function.getContext(),
      metadata.createAnonymousAliasScope(metadata.createAnonymousAliasScopeDomain()));
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
    if (llvm::isa<llvm::LoadInst>(instruction)) {
      instruction.setMetadata(llvm::LLVMContext::MD_noalias, result);
    } else if (llvm::isa<llvm::StoreInst>(instruction) ||
               (call != nullptr && call->mayWriteToMemory())) {
      instruction.setMetadata(llvm::LLVMContext::MD_alias_scope, result);
    }
  }
}

std::set<ir::Symbol> symbols_used_by(const Kernel& kernel) {
  std::set<ir::Symbol> used;
  for (const ir::Dim& word : fingerprint(kernel)) {
    for (const ir::Symbol& symbol : ir::symbols_of(word)) used.insert(symbol);
  }
  return used;
}

/// Only those that are `used`, since a model may have as many as it has kernels.
Scope read_symbols(Builder& b, Value* call, const std::set<ir::Symbol>& used,
                   std::span<const ir::Symbol> symbols) {
  Scope scope(b);
  Value* values = read_member(b, call, offsetof(HostCall, symbols));
  for (std::int64_t i = 0; i < std::ssize(symbols); ++i) {
    if (used.contains(symbols[i])) scope.bind(symbols[i], b.read(b.getInt64Ty(), values, i));
  }
  return scope;
}

}  // namespace

std::string chunks_name(std::size_t number) { return fmt::format("kernel{}.chunks", number); }

llvm::Function* emit_kernel(llvm::Module& module, const Plan& plan, std::size_t number,
                            const CpuModel& cpu) {
  const Kernel& kernel = plan.kernels[number];
  const std::span<const ir::Symbol> symbols = plan.symbols;
  const RegisterTiling tiling = choose_tiling(kernel, cpu);
  const std::set<ir::Symbol> used = symbols_used_by(kernel);
  llvm::IRBuilder<> types(module.getContext());
  llvm::Type* pointer = types.getPtrTy();
  llvm::Type* integer = types.getInt64Ty();
  const std::int64_t array_count = std::ssize(kernel.accesses);

  // The closure is the arrays, and then the call.
  Builder chunks(module, chunks_name(number), types.getVoidTy(), {pointer, integer, integer});
  Values arrays;
  for (std::int64_t i = 0; i < array_count; ++i) {
    arrays.push_back(chunks.read(pointer, chunks.parameter(0), i));
  }
  const Scope scope =
      read_symbols(chunks, chunks.read(pointer, chunks.parameter(0), array_count), used, symbols);
  ChunkWriter writer(chunks, cpu, kernel, tiling, plan.longest, arrays);
  chunks.loop(
      chunks.parameter(1), chunks.parameter(2), 1,
      [&](Value* chunk) { writer.write(scope, chunk); },
      expected(count_points(chunk_axes(kernel, tiling)), plan.longest));
  chunks.CreateRetVoid();
  if (!kernel.is_procedure() && folded_axes(kernel.body).empty())
    part_loads_from_stores(*chunks.function());

  Builder b(module, fmt::format("kernel{}", number), types.getVoidTy(),
            {pointer, pointer, pointer});
  Value* call = b.parameter(0);
  Value* closure = b.local_array(pointer, array_count + 1);
  for (std::int64_t i = 0; i < array_count; ++i) {
    Value* region = b.CreateLoad(
        pointer, b.CreateGEP(pointer, b.parameter(1), b.read(integer, b.parameter(2), 2 * i)));
    b.write(b.CreatePtrAdd(region, b.read(integer, b.parameter(2), 2 * i + 1)), closure, i);
  }
  b.write(call, closure, array_count);
  Value* count =
      read_symbols(b, call, used, symbols).emit(count_points(chunk_axes(kernel, tiling)));
  call_back(b, call, offsetof(HostCall, parallel_for), b.getVoidTy(),
            {chunks.function(), closure, count});
  b.CreateRetVoid();
  return b.function();
}

}  // namespace ferrule::host
