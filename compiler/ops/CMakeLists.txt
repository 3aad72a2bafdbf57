ferrule_library(ops
  SOURCES
    activations.cc arithmetic.cc arrange.cc attention.cc composite.cc determinant.cc einsum.cc
    elementwise.cc indexing.cc known_values.cc layers.cc layout.cc losses.cc normalisations.cc
    ordering.cc pooling.cc positions.cc rows.cc integer_rows.cc
    recurrent.cc resize.cc sampling.cc shapes.cc spreading.cc statistics.cc subscripts.cc
    symbolic.cc windows.cc quantized.cc bodies.cc branches.cc loops.cc fourier.cc spectra.cc detections.cc
  PUBLIC ferrule_ir)
