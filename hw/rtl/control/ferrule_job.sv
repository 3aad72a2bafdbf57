// The life of a job: doorbell, running, waiting for the bus to go quiet, completion. The first
// fault, or a reset request, ends the running early.
//
// Latency:       running_o rises one cycle after the doorbell and falls one cycle after its cause.
//                `completed` follows one cycle after the bus is quiet, and irq_o one cycle later.
// Throughput:    one job at a time.
// Combinational: host_i -> start_o.
// Reset:         synchronous; forgets the job without waiting for the bus.
module ferrule_job
  import ferrule_isa_pkg::*, ferrule_target_pkg::*, ferrule_pkg::*;
#(
    parameter int FaultSources = 1
) (
    input logic clk_i,
    input logic rst_ni,

    input  host_registers_t   host_i,
    output device_registers_t device_o,
    output logic              irq_o,

    output logic start_o,    // The cycle before running_o rises.
    output logic running_o,
    output logic busy_o,     // Running, or waiting for the bus.
    output job_t job_o,      // Fixed while busy, whatever the host writes.

    input logic                      done_i,
    input fault_t [FaultSources-1:0] faults_i,
    input logic                      bus_quiet_i,
    input logic                      array_clock_good_i
);
  word_t doorbell_q, completed_q, reset_done_q;
  fault_t fault, fault_q;
  logic reset_requested;

  assign reset_requested = host_i.reset_request != reset_done_q;
  assign start_o = !busy_o && !reset_requested && host_i.doorbell != completed_q;
  assign device_o = '{
          identity: Identity,
          version: Isa,
          completed: completed_q,
          reset_done: reset_done_q,
          fault_code: word_t'(fault_q.code),
          fault_instruction: word_t'(fault_q.index),
          array_clock_good: word_t'(ArrayClockRatio > 1 && array_clock_good_i)
      };

  always_comb begin
    fault = '{code: FaultNone, index: '0};
    for (int i = 0; i < FaultSources; ++i) if (faults_i[i].code != FaultNone) fault = faults_i[i];
    if (!array_clock_good_i) fault.code = FaultArrayClock;
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      running_o <= 1'b0;
      busy_o <= 1'b0;
      completed_q <= '0;
      reset_done_q <= '0;
      fault_q <= '{code: FaultNone, index: '0};
    end else if (running_o) begin
      running_o <= !done_i && !reset_requested && fault.code == FaultNone;
      fault_q   <= fault;
    end else if (busy_o) begin
      busy_o <= !bus_quiet_i;
      if (bus_quiet_i) completed_q <= doorbell_q;
    end else if (reset_requested) begin
      completed_q  <= host_i.doorbell;
      reset_done_q <= host_i.reset_request;
    end else if (start_o) begin
      running_o <= 1'b1;
      busy_o <= 1'b1;
    end
  end

  always_ff @(posedge clk_i) irq_o <= rst_ni && host_i.acknowledged != completed_q;

  always_ff @(posedge clk_i) begin
    if (start_o) begin
      doorbell_q <= host_i.doorbell;
      job_o <= '{
          aperture_base: page_t'({host_i.aperture_base_high, host_i.aperture_base_low} >> PageBits),
          aperture_size: host_i.aperture_size >> PageBits << PageBits,
          program_address: host_i.program_address,
          program_length: host_i.program_length
      };
    end
  end
endmodule
