# tclsh vivado_stubs.tcl SCRIPT [PROPERTY VALUE]...
# Runs a script against stand-ins for Vivado's commands. Each prints its call as one line of fields
# between tabs, and refuses an option that isn't listed here. The arguments set what get_property
# answers. This shows what a script asks of Vivado, not that Vivado agrees.

if {[info tclversion] ne "8.5"} {source [file join [file dirname [info script]] tcl_8_5.tcl]}

array set answers {PROGRESS 100% DIRECTORY runs PERIOD 1.0 SLACK,-setup 0.4 SLACK,-hold 0.05}
array set answers {CONFIG.FREQ_HZ 125000000 PERIOD,clk_out1_* 0.5}
array set answers {BOARD_PART xilinx.com:kv260_som:part0:1.4}
array set answers [lrange $argv 1 end]

proc record {command options arguments} {
  set fields [list $command]
  foreach argument $arguments {
    if {[regexp {^-[a-z]} $argument] && $argument ni $options} {
      error "$command has no option $argument"
    }
    if {[lindex $fields end] in {-dict -norecurse}} {
      lappend fields {*}$argument
    } else {
      lappend fields $argument
    }
  }
  puts [join $fields \t]
}

# An object is stood for by its name, which is the last argument of the call that makes or finds it.
foreach {command options} {
  add_files               {-norecurse}
  apply_bd_automation     {-config -rule}
  assign_bd_address       {-offset -range -target_address_space}
  connect_bd_intf_net     {}
  connect_bd_net          {}
  create_bd_cell          {-reference -type -vlnv}
  create_bd_design        {}
  create_project          {-force -part}
  generate_target         {}
  launch_runs             {}
  make_wrapper            {-files -import -top}
  open_run                {}
  opt_design              {}
  phys_opt_design         {}
  place_design            {}
  report_timing_summary   {-file}
  report_utilization      {-file}
  route_design            {}
  save_bd_design          {}
  set_clock_uncertainty   {-setup}
  set_property            {-dict}
  update_compile_order    {-fileset}
  validate_bd_design      {}
  wait_on_run             {}
  write_bitstream         {}
  write_checkpoint        {-force}
} {
  proc $command args "record $command {$options} \$args; lindex \$args end"
}

foreach command {
  get_bd_addr_segs get_bd_addr_spaces get_bd_intf_pins get_bd_pins get_clocks get_files get_runs
} {
  proc $command name {return $name}
}

proc current_fileset {} {return sources_1}
proc current_project {} {return project}
proc get_board_parts args {return $::answers(BOARD_PART)}
proc get_timing_paths {check args} {return $check}

proc get_property {name object} {
  if {[info exists ::answers($name,$object)]} {return $::answers($name,$object)}
  return $::answers($name)
}

source [lindex $argv 0]
