ferrule_library(place SOURCES caches.cc layers.cc partition.cc placement.cc PUBLIC ferrule_accel PRIVATE ferrule_ops)
