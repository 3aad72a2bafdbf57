// Changes that keep an input's structure, so that most of them get past its syntax.
#pragma once

#include <random>
#include <string>

namespace ferrule::fuzz {

using Random = std::minstd_rand;

/// Each gives false, or changes one number, name or part of `input`.
using Mutator = bool (*)(std::string& input, Random& random);

bool mutate_text(std::string& input, Random& random);
bool mutate_protobuf(std::string& input, Random& random);
bool mutate_words(std::string& input, Random& random);
bool mutate_instruction(std::string& input, Random& random);

}  // namespace ferrule::fuzz
