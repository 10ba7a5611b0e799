/* The functions of each scenario, by the file that defines them. */
#ifndef FERRY_FAULTS_SCENARIOS_H
#define FERRY_FAULTS_SCENARIOS_H

#include "../checked_buffer.h"
#include "../directory.h"

/* files.c */
void prepare_files(void);
void run_pipeline(void);
void run_direct_files(void);
void run_reopened_files(void);
void inspect_files(void);

/* copies.c */
void run_pageable_copy(void);
void run_list(void);
void run_pieces(void);
void run_round_trip(void);
void run_exchange(void);
void run_eviction(void);
void run_padding(void);
void run_spill(void);

/* lifetimes.c */
void run_callback(void);
void run_recording(void);

/* tensors.c */
void prepare_tensors(void);
void run_tensors(void);
void run_checkpoint(void);
void inspect_tensors(void);

/* machine.c */
void prepare_machine(void);
void run_machine(void);
void run_placement(void);

#endif
