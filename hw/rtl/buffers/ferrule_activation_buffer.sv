// The activation buffer: Banks memories that take consecutive vectors in turn. Compute's accesses
// always go ahead; a transfer's is granted if its bank's port is free. A wide value has one
// vector in an even bank and one in an odd bank, so no bank sees both.
//
// Latency:       ReadCycles from compute's read to its vector, and StoreReadCycles from a store's.
//                The vector is valid for that cycle only. In a deep pipeline, an output is written
//                one cycle late.
// Throughput:    one read and one write in each bank per cycle.
// Combinational: a transfer's access -> its grant; and unless the pipeline is deep, compute's too.
// Reset:         none.
module ferrule_activation_buffer
  import ferrule_isa_pkg::*, ferrule_target_pkg::*, ferrule_pkg::*;
#(
    parameter ActivationRamStyle = "block"
) (
    input logic clk_i,

    // Any two of these that use one bank read the same vector.
    input  activation_access_t [Inputs-1:0] inputs_i,
    output vector_t                         inputs_o[Inputs],
    input  value_access_t                   residual_i,
    output values_t                         residual_o,

    input  activation_access_t store_i,
    output logic               store_grant_o,
    output vector_t            store_o,

    input  value_access_t      output_i,
    input  values_t            output_values_i,
    input  activation_access_t load_i,
    input  vector_t            load_vector_i,
    output logic               load_grant_o
);
  localparam int BankBits = $bits(bank_t);

  localparam int Extra = int'(DeepPipeline);  // Registers in each place that may have one.

  typedef logic [ActivationBits-BankBits-1:0] row_t;

  typedef struct packed {
    logic valid;
    row_t row;
  } bank_access_t;

  function automatic bank_access_t in_bank(activation_access_t access, bank_t bank);
    return '{
        valid: access.valid && bank_t'(access.address) == bank,
        row: row_t'(access.address >> BankBits)
    };
  endfunction

  // What a value's access asks of the even banks, or of the odd ones.
  function automatic activation_access_t part_of(value_access_t access, logic odd);
    logic is_first = access.address[0] == odd;
    logic wide = WideArithmetic && access.wide;
    return '{
        valid: access.valid && (is_first || wide),
        address: access.address + ActivationBits'(WideArithmetic && !is_first)
    };
  endfunction

  activation_access_t [1:0] residual_parts, output_parts;
  vector_t output_vectors[2];

  for (genvar odd = 0; odd < 2; ++odd) begin : g_parity
    logic takes_low_bytes;

    assign residual_parts[odd] = part_of(residual_i, 1'(odd));
    assign output_parts[odd] = part_of(output_i, 1'(odd));
    assign takes_low_bytes = WideArithmetic && output_i.wide && output_i.address[0] == 1'(odd);

    ferrule_pipe #(.item_t(vector_t), .Cycles(Extra)) u_output (
        .clk_i, .item_i(takes_low_bytes ? output_values_i.low : output_values_i.high),
        .item_o(output_vectors[odd])
    );
  end

  // The banks.

  vector_t vectors[Banks];
  bank_set_t compute_reads, compute_writes;

  assign store_grant_o = !compute_reads[bank_t'(store_i.address)];
  assign load_grant_o  = !compute_writes[bank_t'(load_i.address)];

  for (genvar bank = 0; bank < Banks; ++bank) begin : g_bank
    bank_access_t wanted, read, write, store, load;
    vector_t vector;

    always_comb begin
      wanted = in_bank(residual_parts[bank%2], bank);
      for (int i = 0; i < Inputs; ++i) begin
        automatic bank_access_t access = in_bank(inputs_i[i], bank);
        if (access.valid) wanted = access;
      end
    end

    ferrule_pipe #(.item_t(bank_access_t [1:0]), .Cycles(Extra)) u_accesses (
        .clk_i, .item_i({wanted, in_bank(output_parts[bank%2], bank)}), .item_o({read, write})
    );

    assign store = in_bank(store_i, bank);
    assign load = in_bank(load_i, bank);
    assign compute_reads[bank] = read.valid;
    assign compute_writes[bank] = write.valid;

    ferrule_ram #(
        .Bits($bits(vector_t)), .Depth(ActivationVectors / Banks), .RamStyle(ActivationRamStyle)
    ) u_ram (
        .clk_i, .write_i(write.valid || load.valid),
        .write_address_i(write.valid ? write.row : load.row),
        .write_data_i(write.valid ? output_vectors[bank%2] : load_vector_i),
        .read_i(read.valid || store.valid), .read_address_i(read.valid ? read.row : store.row),
        .read_data_o(vector)
    );

    // This is the RAM's own output register.
    ferrule_pipe #(.item_t(vector_t), .Cycles(Extra)) u_vector (
        .clk_i, .item_i(vector), .item_o(vectors[bank])
    );
  end

  // Each reader picks its bank's vector.

  for (genvar i = 0; i < Inputs; ++i) begin : g_input
    bank_t bank;

    ferrule_pipe #(.item_t(bank_t), .Cycles(ReadCycles - Extra)) u_bank (
        .clk_i, .item_i(bank_t'(inputs_i[i].address)), .item_o(bank)
    );

    ferrule_pipe #(.item_t(vector_t), .Cycles(Extra)) u_vector (
        .clk_i, .item_i(vectors[bank]), .item_o(inputs_o[i])
    );
  end

  logic [BankBits-2:0] even_bank, odd_bank;  // Among those of that parity.
  logic high_is_odd;
  vector_t even_residual, odd_residual;
  bank_t store_bank;

  ferrule_pipe #(.item_t(logic [2*BankBits-2:0]), .Cycles(ReadCycles - Extra)) u_residual_banks (
      .clk_i,
      .item_i({
        residual_parts[0].address[BankBits-1:1],
        residual_parts[1].address[BankBits-1:1],
        residual_i.address[0] ^ (WideArithmetic && residual_i.wide)
      }),
      .item_o({even_bank, odd_bank, high_is_odd})
  );

  assign even_residual = vectors[{even_bank, 1'b0}];
  assign odd_residual  = vectors[{odd_bank, 1'b1}];

  ferrule_pipe #(.item_t(values_t), .Cycles(Extra)) u_residual (
      .clk_i, .item_i(high_is_odd ? {even_residual, odd_residual} : {odd_residual, even_residual}),
      .item_o(residual_o)
  );

  ferrule_pipe #(.item_t(bank_t), .Cycles(StoreReadCycles - Extra)) u_store_bank (
      .clk_i, .item_i(bank_t'(store_i.address)), .item_o(store_bank)
  );

  ferrule_pipe #(.item_t(vector_t), .Cycles(Extra)) u_store (
      .clk_i, .item_i(vectors[store_bank]), .item_o(store_o)
  );
endmodule
