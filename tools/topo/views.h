/* The ways to show a machine and a plan. Those that return false or NULL have reported why. */
#ifndef TOOLS_TOPO_VIEWS_H
#define TOOLS_TOPO_VIEWS_H

#include <ferry/plan.h>

bool print_tree(const ferry_topology *topology);
void print_matrix(const ferry_topology *topology);
bool print_topology_json(const ferry_topology *topology, bool with_paths);

bool print_plan_table(const ferry_plan *plan);
bool print_plan_json(const ferry_plan *plan);

/* An SVG document for the caller to free. `plan` may be NULL. */
char *draw_picture(const ferry_topology *topology, const ferry_plan *plan);

#endif
