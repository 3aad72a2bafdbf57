// The nodes that hold a graph of their own.
//
// A node has one result, and a body may have several. Nodes that differ only in `result` stand for
// one run of their body, if they are next to each other in their graph.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "compiler/ir/definition.h"

namespace ferrule::ir {

class Graph;

/// A graph inside a node. It shares the outer graph's symbols, but reads values only through its
/// inputs. Copies are cheap, and only copies are equal.
class Body {
 public:
  /// How many bodies may lie inside one another.
  static constexpr std::int64_t max_depth = 16;

  /// What a node has when its text names no body. No node can be defined with it.
  Body() = default;
  explicit Body(const Graph& graph);

  const Graph& graph() const;
  /// Those of the outer graph, without any that the body finds itself.
  const std::vector<Symbol>& symbols() const;
  /// Whether it holds a `Truncate`.
  bool finds_sizes() const;
  /// How many nodes it has once every composite and loop in it is opened.
  std::int64_t opened_size() const;
  /// How many nodes a walk through it and its inner bodies meets. It is at most `opened_size`.
  std::int64_t walked_size() const;

  bool operator==(const Body&) const = default;

 private:
  struct Contents;
  const Contents& contents() const;

  std::shared_ptr<const Contents> contents_;
};

/// Tells apart the composites of one kind, such as the axes of a softmax.
struct Parameter {
  std::string name;
  std::variant<double, std::vector<std::int64_t>, std::string> value;

  bool operator==(const Parameter&) const = default;
};

using Parameters = std::vector<Parameter>;

/// An operator that users know by name, such as a softmax. The body alone defines its result.
/// `kind` and `parameters` describe that body to reports, and to a back end that has something
/// better for it.
struct Composite {
  static constexpr std::string_view name = "composite";
  static constexpr Arity arity{1, 64};

  std::string kind;
  Parameters parameters;
  Body body;
  std::int64_t result = 0;  ///< An index into the body's outputs.

  static constexpr auto attributes() {
    return std::tuple{Attribute{"kind", &Composite::kind},
                      Attribute{"parameters", &Composite::parameters},
                      Attribute{"body", &Composite::body}, Attribute{"result", &Composite::result}};
  }
  Computation define(Definition& d, Operands in) const;
};

/// Runs its body `iterations` times. The inputs are in three groups, in this order:
///
/// - `states` values that each iteration hands to the next. The body's first outputs replace them.
/// - `sequences` values of [iterations, ...]. The body sees one iteration's element, without that
/// axis.
/// - Any others, such as weights, which every iteration sees as they are.
///
/// The results are the last states, and then each further output of the body as [iterations, ...].
struct Loop {
  static constexpr std::string_view name = "loop";
  static constexpr Arity arity{1, 1024};

  std::int64_t iterations = 1;
  std::int64_t states = 0;
  std::int64_t sequences = 0;
  bool is_reversed = false;  ///< It reads and writes sequences from their ends.
  Body body;
  std::int64_t result = 0;  ///< An index into the body's outputs.

  /// Where in the sequences an iteration reads and writes.
  std::int64_t position(std::int64_t iteration) const {
    return is_reversed ? iterations - 1 - iteration : iteration;
  }

  static constexpr auto attributes() {
    return std::tuple{Attribute{"iterations", &Loop::iterations},
                      Attribute{"states", &Loop::states},
                      Attribute{"sequences", &Loop::sequences},
                      Attribute{"reversed", &Loop::is_reversed},
                      Attribute{"body", &Loop::body},
                      Attribute{"result", &Loop::result}};
  }
  Computation define(Definition& d, Operands in) const;
};

/// Runs its body for as long as its first input, a bool scalar, is true. The body's outputs replace
/// the first inputs, which are its states, and the results are the last of those.
///
/// It is never opened, and the host runs it. Only a body that runs has its guards checked.
struct While {
  static constexpr std::string_view name = "while";
  static constexpr Arity arity = Loop::arity;

  Body body;
  std::int64_t result = 0;  ///< An index into the body's outputs.

  static constexpr auto attributes() {
    return std::tuple{Attribute{"body", &While::body}, Attribute{"result", &While::result}};
  }
  Computation define(Definition& d, Operands in) const;
};

}  // namespace ferrule::ir
