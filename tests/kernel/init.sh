#!/bin/busybox sh
# The first process of the emulated board. It runs each check, and its last line is the verdict.
/bin/busybox --install -s /bin
mkdir -p /dev /proc /sys /real-sys /run /etc
mount -t devtmpfs none /dev
mount -t proc none /proc

# There is no FPGA manager, so /sys is the kernel's own but for the file that says "programmed".
mount -t sysfs none /real-sys
mkdir -p /sys/class/fpga_manager/fpga0
echo operating >/sys/class/fpga_manager/fpga0/state
ln -s /real-sys/firmware /sys
ln -s /real-sys/class/* /sys/class

export FERRULE_DEVICE=board
cd /data || exit

# register OFFSET
register() { devmem $(($(cat /sys/class/uio/uio0/maps/map0/addr) + $1)); }
jobs_completed() { echo $(($(register 0x20))); }
core_is_busy() { [ "$(register 0x1c)" != "$(register 0x20)" ]; }
interrupts() { awk '/fabric/ { print $2 }' /proc/interrupts; }

# matches MODEL SAMPLES [OPTION...]: runs it, and compares with the simulator's output.
matches() {
  model=$1 samples=$2
  shift 2
  rm -rf out
  ferrule run "$model.frl" --input "$model-$samples.npy" --output out "$@"
  cmp out/output_0.npy "$model-$samples/output_0.npy"
}

# fails_with STATUS TEXT COMMAND...
fails_with() {
  expected=$1 text=$2 status=0
  shift 2
  "$@" >message 2>&1 || status=$?
  cat message
  [ "$status" = "$expected" ]
  grep -q "$text" message
}

selftest_passes_on_the_dma_heap() {
  ferrule selftest --target kv260 >report || { cat report && false; }
  grep 'ok  *DMA memory .*/dev/dma_heap/pool@' report
}

one_sample_gives_the_simulators_bytes() { matches small 1; }

overlapped_samples_give_the_simulators_bytes() { matches small 8 --in-flight 3; }

the_kernel_counts_an_interrupt_for_each_job() {
  jobs=$(jobs_completed) before=$(interrupts)
  matches small 8 --in-flight 1
  jobs=$(($(jobs_completed) - jobs)) counted=$(($(interrupts) - before))
  [ "$jobs" -ge 8 ]
  [ "$counted" -ge "$jobs" ]
  # One more may be raised while the job's acknowledgement is on its way to the RTL.
  [ "$counted" -le $((2 * jobs + 1)) ]
}

too_little_contiguous_memory_is_reported() {
  fails_with 3 'too little DMA memory.*cma=' ferrule run oversized.frl
  matches small 1
}

a_user_who_cannot_see_addresses_is_refused() {
  echo 'user:x:1000:1000::/:/bin/sh' >/etc/passwd
  chmod 666 /dev/dma_heap/* /run/ferrule.lock
  fails_with 1 'FAIL  *DMA memory .*CAP_SYS_ADMIN' su user -c 'ferrule selftest --device board'
}

# The killed job only reads. The kernel reuses its buffer at once, so a write could land anywhere.
a_run_follows_one_killed_during_its_job() {
  ferrule run long.frl &
  until core_is_busy; do kill -0 $!; done
  kill -KILL $!
  wait $! || [ $? = 137 ]
  core_is_busy
  matches small 8
  ferrule run large.frl # It fits only if the killed process's buffer was freed.
}

the_kernel_has_no_complaint() {
  dmesg >messages
  grep -q "Linux version" messages
  [ -z "$(grep -E "WARNING:|BUG:|Bad page|nobody cared" messages)" ]
}

# The RTL's process may start later than QEMU.
while [ $(($(register 0))) = 0 ]; do sleep 1; done

verdict="all checks passed"
for check in selftest_passes_on_the_dma_heap one_sample_gives_the_simulators_bytes \
  overlapped_samples_give_the_simulators_bytes the_kernel_counts_an_interrupt_for_each_job \
  too_little_contiguous_memory_is_reported a_user_who_cannot_see_addresses_is_refused \
  a_run_follows_one_killed_during_its_job the_kernel_has_no_complaint; do
  # The shell would ignore `set -e` within the condition of an `if`.
  (set -ex; $check) >log 2>&1
  if [ $? = 0 ]; then
    echo "ok    $check"
  else
    echo "FAIL  $check" && tail -n 40 log
    verdict="some checks failed"
  fi
done
echo "$verdict on Linux $(uname -r)"
poweroff -f
