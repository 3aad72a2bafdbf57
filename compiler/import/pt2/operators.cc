#include "compiler/import/pt2/operators.h"

#include <sstream>

namespace ferrule::pt2 {

std::vector<std::string> names_of(const Operator& entry) {
  std::vector<std::string> names;
  std::istringstream words{std::string(entry.names)};
  for (std::string name; words >> name;)
    names.push_back(name.find('.') == std::string::npos ? "aten." + name : name);
  return names;
}

std::map<std::string, const Operator*> all_operators() {
  std::map<std::string, const Operator*> operators;
  for (const auto table :
       {activation_operators(), arithmetic_operators(), arrangement_operators(),
        complex_operators(), fourier_operators(), quantized_operators(), factory_operators(),
        indexing_operators(), layer_operators(), loss_operators(), number_operators(),
        recurrent_operators(), reduction_operators(), spatial_operators(), view_operators()}) {
    for (const Operator& entry : table) {
      for (const std::string& name : names_of(entry)) {
        invariant(operators.emplace(name, &entry).second, "an operator is listed once");
      }
    }
  }
  return operators;
}

}  // namespace ferrule::pt2
