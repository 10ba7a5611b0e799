/* Shapes, and elements that code can reach. As in a grid, x comes first and is contiguous. */
#ifndef FERRY_CPP_SPAN_HPP
#define FERRY_CPP_SPAN_HPP

#include <ferry/cpp/error.hpp>
#include <ferry/interop.h>

#include <type_traits>

#ifdef __CUDACC__
#define FERRY_HOST_DEVICE_ __host__ __device__
#else
#define FERRY_HOST_DEVICE_
#endif

namespace ferry
{

namespace detail
{

/* Taking any integers spares a braced list of ints the casts that narrowing would need. */
template <class... Types>
using if_integers = std::enable_if_t<(std::is_integral_v<Types> && ...), bool>;

} // namespace detail

/* Counts of elements or work items: n, {nx, ny} or {nx, ny, nz}. */
struct extents {
    size_t x = 0, y = 1, z = 1;

    extents() = default;
    template <class X, class Y = int, class Z = int, detail::if_integers<X, Y, Z> = true>
    FERRY_HOST_DEVICE_ constexpr extents(X nx, Y ny = 1, Z nz = 1) noexcept
        : x(size_t(nx)), y(size_t(ny)), z(size_t(nz))
    {
    }
};

/* Extents, with the distances in elements from one row or slice to the next. */
class shape
{
public:
    shape() = default;
    FERRY_HOST_DEVICE_ constexpr shape(ferry::extents counts, size_t row_pitch,
                                       size_t slice_pitch) noexcept
        : extents_(counts), row_pitch_(row_pitch), slice_pitch_(slice_pitch)
    {
    }

    FERRY_HOST_DEVICE_ ferry::extents extents() const noexcept { return extents_; }
    FERRY_HOST_DEVICE_ size_t row_pitch() const noexcept { return row_pitch_; }
    FERRY_HOST_DEVICE_ size_t slice_pitch() const noexcept { return slice_pitch_; }
    FERRY_HOST_DEVICE_ size_t size() const noexcept { return extents_.x * extents_.y * extents_.z; }
    FERRY_HOST_DEVICE_ bool has_gaps() const noexcept
    {
        return size() && ((extents_.y > 1 && row_pitch_ != extents_.x) ||
                          (extents_.z > 1 && slice_pitch_ != extents_.x * extents_.y));
    }

protected:
    void require_no_gaps(const char *what) const
    {
        if (has_gaps())
            throw error(FERRY_INVALID_ARGUMENT, what + std::string(" needs a view without gaps"));
    }

private:
    ferry::extents extents_;
    size_t row_pitch_ = 0, slice_pitch_ = 0;
};

/*
 * A view's elements where a lease or a native call has them. It converts to a pointer to the first,
 * and a CUDA kernel can take it by value. Indexes are not checked.
 */
template <class T>
class span : public shape
{
public:
    span() = default;
    span(const shape &form, const ferry_native_arg &place) noexcept : shape(form), place_(place) {}
    template <class U, std::enable_if_t<std::is_same_v<const U, T>, bool> = true>
    FERRY_HOST_DEVICE_ span(const span<U> &other) noexcept
        : shape(other), place_{other.data(), other.opencl_memory(), other.opencl_offset()}
    {
    }

    FERRY_HOST_DEVICE_ T *data() const noexcept { return static_cast<T *>(place_.pointer); }
    FERRY_HOST_DEVICE_ operator T *() const noexcept { return data(); }
    template <class X, detail::if_integers<X> = true>
    FERRY_HOST_DEVICE_ T &operator[](X x) const noexcept
    {
        return data()[x];
    }
    /* An index may be negative, to reach the halo around a slice. */
    template <class X, class Y = int, class Z = int, detail::if_integers<X, Y, Z> = true>
    FERRY_HOST_DEVICE_ T &operator()(X x, Y y = 0, Z z = 0) const noexcept
    {
        return data()[ptrdiff_t(size_t(x) + size_t(y) * row_pitch() + size_t(z) * slice_pitch())];
    }

    T *begin() const
    {
        require_no_gaps("iterating");
        return data();
    }
    T *end() const { return begin() + size(); }

    /* A native call on OpenCL has no pointer, but an object and an offset in bytes. */
    FERRY_HOST_DEVICE_ _cl_mem *opencl_memory() const noexcept { return place_.memory; }
    FERRY_HOST_DEVICE_ size_t opencl_offset() const noexcept { return place_.offset; }

private:
    ferry_native_arg place_ = {};
};

} // namespace ferry

#endif
