ferrule_library(check
  SOURCES accuracy.cc import.cc placement.cc variety.cc
  PUBLIC ferrule_quantize)
