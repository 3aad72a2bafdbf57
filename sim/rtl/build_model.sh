# sh sim/rtl/build_model.sh plain|tracing
# Makes model.so from the RTL in files.f and the plugin in sim/rtl. All paths are relative, so a
# build that outlives its caller can't disturb the next. The first line printed is shown to the user.
set -eu
compiler=${CXX:-c++}

for tool in verilator "${compiler%% *}"; do
  command -v "$tool" >/dev/null && continue
  echo "$tool isn't installed (on Debian, install verilator, g++ and zlib1g-dev)"
  exit 1
done
include=$(verilator --getenv VERILATOR_ROOT)/include

case $1 in
  plain) tracing=0 options= libraries= ;;
  tracing)
    tracing=1 options="--trace-fst --trace-structs" libraries="-lz -Wl,--wrap=fopen,--wrap=tmpfile"
    ;;
esac
# Lint is for the RTL's authors: a newer Verilator's warnings mustn't stop a user.
sh sim/rtl/verilate.sh files.f verilated -Wno-fatal -Wno-lint -Wno-style $options

# Verilator's headers are slow to compile, so everything goes into these two files.
echo '#include "sim/rtl/plugin.cc"' >>verilated/fast.cc
printf '#include <%s>\n' verilated.cpp verilated_threads.cpp >>verilated/slow.cc

compile() {
  $compiler -std=c++20 -w -fPIC -fvisibility=hidden -DVM_TRACE=$tracing -DVM_TRACE_FST=$tracing \
    -I. -Iverilated -I"$include" -I"$include/vltstd" -include sim/rtl/plugin_print.h -c "$@"
}
compile -O2 verilated/fast.cc -o 1.o &
fast=$!
trap wait EXIT
if [ $tracing = 1 ]; then compile -O1 "$include/verilated_fst_c.cpp" -o 2.o; fi
compile -O0 verilated/slow.cc -o 3.o
wait $fast

# Of an inline function's copies the linker keeps the first, which is the optimised one.
$compiler -shared -s ./*.o $libraries -pthread -Wl,--version-script=sim/rtl/plugin.map -o partial.so
mv partial.so model.so
