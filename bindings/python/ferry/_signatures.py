"""The functions of libferry that the binding calls: result, name without `ferry_`, parameters.

A `status` raises when it is a failure. A test holds these to the headers.
"""

SIGNATURES = """
text version
error* last_error
text backend_name int
text hardware_type_name int
text engine_name int

status context_create ptr ptr
void context_release ptr
int context_engine ptr
status context_traffic ptr int ptr
hardware* hardware_at ptr size
status device_open ptr text ptr
void device_release ptr
hardware* device_hardware ptr
status device_available_bytes ptr ptr
status device_wait ptr
status thread_bind ptr

status queue_create ptr ptr ptr
status cuda_adopt_stream ptr ptr ptr ptr
status cuda_stream ptr ptr
void queue_release ptr
status queue_wait_for ptr double
status queue_record ptr ptr
status queue_after ptr ptr
void event_release ptr
status event_wait_for ptr double
status event_cancel ptr
status event_elapsed ptr ptr ptr

status host_alloc ptr size ptr ptr
status free ptr
status buffer_create ptr size ptr ptr
void buffer_release ptr
view subview view size size size size size size
status map_async view int ptr
status map_on ptr view int ptr
status lease_query ptr
ptr lease_pointer ptr
void lease_release ptr
status publish view
status declare_write_on ptr view
status discard view
status copy ptr view view ptr
status fill ptr view ptr size ptr
status prefetch ptr view ptr

status file_open ptr text int ptr
status file_replace ptr text ptr
void file_release ptr
status file_size ptr ptr
status file_reserve ptr u64
status file_read_extents ptr ptr ptr size ptr ptr
status file_write_extents ptr ptr ptr size ptr ptr
status file_sync ptr ptr ptr
status file_commit ptr ptr ptr

status program_create ptr ptr ptr
status program_build ptr ptr
status program_binary ptr ptr ptr
void program_release ptr
status kernel_create ptr text ptr
status kernel_query ptr ptr ptr
void kernel_release ptr
status launch ptr ptr dims ptr size ptr

text dtype_name int
size dtype_bytes int
status tensor_create ptr int size ptr ptr ptr
status tensor_over ptr view int size ptr ptr ptr
void tensor_retain ptr
void tensor_release ptr
tensor_info* tensor_describe ptr
status tensor_view ptr ptr
status tensor_reshape ptr size ptr ptr
status tensor_slice ptr size i64 i64 i64 ptr
status tensor_permute ptr ptr ptr
status tensor_resize ptr ptr ptr ptr ptr
status tensor_copy ptr ptr ptr ptr
status tensor_fill ptr ptr double ptr
status tensor_fill_with ptr ptr ptr ptr
status tensor_to_dlpack ptr ptr int ptr
status tensor_from_dlpack ptr ptr ptr
status tensor_from_dlpack_unversioned ptr ptr ptr

status archive_open ptr text ptr
void archive_release ptr
size archive_count ptr
archive_entry* archive_at ptr size
archive_entry* archive_find ptr text
metadata* archive_metadata ptr size
status archive_load ptr ptr ptr size ptr
status archive_load_all ptr ptr ptr ptr
status save_safetensors ptr text ptr size ptr size ptr
status save_npy ptr text ptr ptr

status topology_load text ptr
status topology_survey ptr ptr
status topology_export ptr ptr
void topology_release ptr
machine* topology_machine ptr
int topology_path ptr ptr ptr
pci_device* nearest_gpu ptr uint
numa_node* nearest_node ptr ptr
pci_device* nearest_device ptr ptr int
text node_kind_name int
text path_name int
status plan_create ptr uint ptr ptr
status place ptr uint uint ptr ptr
rank* plan_rank ptr uint
void plan_release ptr
status rank_bind ptr
status launcher_query ptr
"""
