# Makes the project, and from it BOARD.bit. The script that sources this gives the figures.
#
# Checked against AMD's UG994 and public designs for these boards, but never run in Vivado.
# Vivado 2022.1 embeds Tcl 8.5, so these scripts use nothing that 8.6 added, such as lmap or try.
namespace eval ferrule {
  variable root [file dirname [file dirname [file normalize [info script]]]]
  source [file join $root vivado design.tcl]
  source [file join $root vivado $board-system.tcl]

  proc make_project {folder} {
    variable root
    variable part
    create_project -force ferrule $folder -part $part

    set list [open [file join $root files.f]]
    set sources {}
    foreach name [split [string trim [read $list]] \n] {lappend sources [file join $root $name]}
    close $list
    add_files -norecurse $sources
    update_compile_order -fileset sources_1

    make_block_design system
    set design [get_files system.bd]
    set_property SYNTH_CHECKPOINT_MODE None $design
    generate_target all $design
    make_wrapper -files $design -top -import
    set_property TOP system_wrapper [current_fileset]
    update_compile_order -fileset sources_1
  }

  proc synthesize {} {
    launch_runs synth_1
    wait_on_run synth_1
    if {[get_property PROGRESS [get_runs synth_1]] ne "100%"} {
      error "synthesis failed; see runme.log in [get_property DIRECTORY [get_runs synth_1]]"
    }
    open_run synth_1
  }

  # Vivado's dividers may give a slower clock than the target's, while the driver, working from the
  # board's own PLL, may reach it. The design must then make up the difference.
  proc hold_to {clock mhz} {
    set excess_ns [expr {[get_property PERIOD $clock] - 1000.0 / $mhz}]
    if {$excess_ns > 0} {set_clock_uncertainty -setup [format %.3f $excess_ns] $clock}
  }

  proc constrain_clock {} {
    variable clock_mhz
    variable clock_name
    variable array_clock_ratio
    set clock [get_clocks $clock_name]
    hold_to $clock $clock_mhz
    if {$array_clock_ratio == 1} return

    # The clocking wizard settles for the nearest rate that it can make, which wouldn't do.
    set array_clock [get_clocks clk_out1_*]
    set ratio [expr {[get_property PERIOD $clock] / [get_property PERIOD $array_clock]}]
    if {abs($ratio - $array_clock_ratio) > 0.002} {
      error "the array's clock is [format %.3f $ratio] times the core's, not $array_clock_ratio;\
             export again with another clock_mhz"
    }
    hold_to $array_clock [expr {$array_clock_ratio * $clock_mhz}]
  }

  proc implement {folder} {
    variable clock_mhz
    opt_design
    place_design
    phys_opt_design
    route_design
    write_checkpoint -force [file join $folder routed.dcp]
    report_utilization -file [file join $folder utilization.txt]
    report_timing_summary -file [file join $folder timing.txt]
    foreach check {setup hold} {
      set slack_ns [get_property SLACK [get_timing_paths -$check -max_paths 1]]
      if {$slack_ns < 0} {
        error "the $check slack is $slack_ns ns at $clock_mhz MHz; see [file join $folder timing.txt],\
               or export again with a lower clock_mhz"
      }
    }
  }

  proc build {} {
    variable root
    variable board
    set folder [file join $root project-$board]
    set bitstream [file join $root $board.bit]
    file delete $bitstream
    make_project $folder
    synthesize
    constrain_clock
    implement $folder
    write_bitstream $bitstream
    puts "Load it with: ferrule program $board.bit --target target.toml"
  }
}

ferrule::build
