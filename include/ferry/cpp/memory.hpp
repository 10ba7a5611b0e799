/* Owners of memory: buffers, device arrays, pinned memory and pins. */
#ifndef FERRY_CPP_MEMORY_HPP
#define FERRY_CPP_MEMORY_HPP

#include <ferry/cpp/view.hpp>

#if __has_include(<memory_resource>) /* GCC 8, which RHEL 8 has, lacks it. */
#include <memory_resource>
#endif

namespace ferry
{

namespace detail
{

using buffer_owner = handle<ferry_buffer, ferry_buffer_retain, ferry_buffer_release>;
using memory_owner = std::unique_ptr<void, releaser<ferry_free>>;

} // namespace detail

/* A coherent buffer, which is also the view of all of it. Its copies are the same buffer. */
template <class T>
class buffer : public detail::owning<view<T>, detail::buffer_owner>
{
public:
    buffer() = default;
    buffer(ferry_context *owner, ferry::extents counts, ferry_buffer_options options = {})
        : buffer(adopt, create(owner, counts, options), counts)
    {
    }
    buffer(adopt_t, ferry_buffer *raw, ferry::extents counts) : buffer({adopt, raw}, counts, 0) {}
    buffer(retain_t, ferry_buffer *raw, ferry::extents counts) : buffer({retain, raw}, counts, 0) {}

    ferry_buffer *get() const noexcept { return this->owner_; }
    /* Ends the loan of wrapped memory. Unlike the destructor, it reports a failure. */
    void detach() const { check(ferry_buffer_detach(get())); }

private:
    /* The last parameter only tells it from the public constructors. */
    buffer(const detail::buffer_owner &owner, ferry::extents counts, int)
        : buffer::owning({detail::packed<T>(counts), owner, 0, nullptr}, owner)
    {
    }

    static ferry_buffer *create(ferry_context *owner, ferry::extents counts,
                                ferry_buffer_options &options)
    {
        ferry_buffer *raw = nullptr;
        check(ferry_buffer_create(owner, detail::packed<T>(counts).size() * sizeof(T),
                                  detail::sized(options), &raw));
        return raw;
    }
};

/* Lends the program's own memory to a buffer of its shape, which is read-only if it is const. */
template <class Memory>
[[nodiscard]] auto wrap(ferry_device *holder, Memory &&memory, ferry_buffer_options options = {})
{
    const auto given = view_of(std::forward<Memory>(memory));
    using element = typename decltype(given)::element_type;
    const ferry_view bytes = given;
    if (bytes.buffer || given.has_gaps())
        throw error(FERRY_INVALID_ARGUMENT, "only plain memory without gaps can be wrapped");
    options.read_only = options.read_only || std::is_const_v<element>;
    char *first = static_cast<char *>(const_cast<void *>(bytes.plain)) + bytes.offset;
    ferry_buffer *raw = nullptr;
    check(ferry_buffer_wrap(holder, first, ferry_view_bytes(bytes), detail::sized(options), &raw));
    return buffer<element>(adopt, raw, given.extents());
}

/* Plain memory on a device, which is also the view of all of it. It is freed in order. */
template <class T>
class device_array : public detail::owning<view<T>, detail::memory_owner>
{
public:
    device_array() = default;
    device_array(ferry_device *holder, ferry::extents counts)
        : device_array(allocate(counts, [&](size_t bytes, void **first) {
              return ferry_device_alloc(holder, bytes, first);
          }))
    {
    }
    static device_array shareable(ferry_device *holder, ferry::extents counts)
    {
        return allocate(counts, [&](size_t bytes, void **first) {
            return ferry_device_alloc_shareable(holder, bytes, first);
        });
    }
    /* `counts` are the exporter's. The caller keeps the descriptor. */
    static device_array imported(ferry_device *user, int descriptor, ferry::extents counts)
    {
        return allocate(counts, [&](size_t bytes, void **first) {
            return ferry_memory_import(user, descriptor, bytes, first);
        });
    }

    /* On OpenCL the address is opaque. */
    T *data() const noexcept { return static_cast<T *>(this->owner_.get()); }
    /* Of a shareable array. The caller closes it. */
    [[nodiscard]] int export_descriptor() const
    {
        int descriptor = -1;
        check(ferry_memory_export(data(), &descriptor));
        return descriptor;
    }

private:
    device_array(const shape &form, void *first) noexcept
        : device_array::owning({form, nullptr, 0, first}, detail::memory_owner(first))
    {
    }

    template <class Allocator>
    static device_array allocate(ferry::extents counts, Allocator call)
    {
        const shape form = detail::packed<T>(counts);
        void *first = nullptr;
        check(call(form.size() * sizeof(T), &first));
        return device_array(form, first);
    }
};

#ifdef __cpp_lib_memory_resource
/* Pooled host memory that is pinned for a device, as for std::pmr::vector. */
class pinned_resource : public std::pmr::memory_resource
{
public:
    explicit pinned_resource(ferry_device *user) noexcept : device_(retain, user) {}

private:
    void *do_allocate(size_t bytes, size_t alignment) override
    {
        /* Ferry aligns to 256 bytes, and to a page from 4 KiB up. */
        const size_t page = 4096, least = alignment > 256 ? page : 1;
        void *first = nullptr;
        const ferry_status status =
            alignment > page
                ? FERRY_OUT_OF_MEMORY
                : ferry_host_alloc(device_, bytes > least ? bytes : least, nullptr, &first);
        if (status == FERRY_OUT_OF_MEMORY)
            throw std::bad_alloc();
        check(status);
        return first;
    }
    void do_deallocate(void *first, size_t, size_t) override { ferry_free(first); }
    bool do_is_equal(const memory_resource &other) const noexcept override
    {
        return this == &other;
    }

    device device_;
};
#endif

/* Pins the program's own container while it lives. Its destructor waits for queued work. */
class pin
{
public:
    template <class Container>
    pin(ferry_device *user, Container &memory)
        : device_(retain, user),
          first_(const_cast<void *>(static_cast<const void *>(std::data(memory))))
    {
        static_assert(!std::is_base_of_v<shape, Container>, "only a container can be pinned");
        if (std::size(memory))
            check(ferry_host_pin(user, first_, std::size(memory) * sizeof *std::data(memory)));
        else
            first_ = nullptr;
    }
    pin(const pin &) = delete;
    pin &operator=(const pin &) = delete;
    ~pin()
    {
        if (first_)
            ferry_host_unpin(device_, first_);
    }

private:
    device device_;
    void *first_;
};

} // namespace ferry

#endif
