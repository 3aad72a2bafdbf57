#include "base/error.h"
#include "base/text.h"
#include "cli/commands.h"
#include "devices/devices.h"

namespace ferrule::cli {

void program_command(const ProgramArguments& arguments) {
  fmt::print("{}\n", printable_lines(program_device(arguments.device, arguments.key_file,
                                                    arguments.bitstream, arguments.target)));
}

}  // namespace ferrule::cli
