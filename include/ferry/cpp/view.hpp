/* Views that count in elements, and their leases. */
#ifndef FERRY_CPP_VIEW_HPP
#define FERRY_CPP_VIEW_HPP

#include <ferry/cpp/handles.hpp>
#include <ferry/cpp/span.hpp>

#include <iterator>

namespace ferry
{

namespace detail
{

/* Adds what owns it to a view or a span, and leaves that empty after a move. */
template <class Part, class Owner>
class owning : public Part
{
public:
    owning() = default;
    owning(const Part &part, Owner owner) noexcept : Part(part), owner_(std::move(owner)) {}
    owning(const owning &) = default;
    owning(owning &&other) noexcept
        : Part(std::exchange<Part>(other, Part())), owner_(std::move(other.owner_))
    {
    }
    owning &operator=(owning other) noexcept
    {
        Part::operator=(other);
        std::swap(owner_, other.owner_);
        return *this;
    }

protected:
    Owner owner_;
};

using lease_owner = std::unique_ptr<ferry_lease, releaser<ferry_lease_release>>;

/* The shape of elements without gaps. */
template <class T>
shape packed(extents counts)
{
    size_t most = PTRDIFF_MAX / sizeof(T);
    for (const size_t count : {counts.x, counts.y, counts.z}) {
        if (count > most)
            throw error(FERRY_OUT_OF_RANGE, "the extents are negative or too large");
        most /= count ? count : 1;
    }
    return {counts, counts.x, counts.x * counts.y};
}

} // namespace detail

/* A span of a buffer's elements. Its destruction publishes what was written. */
template <class T>
class lease : public detail::owning<span<T>, detail::lease_owner>
{
public:
    lease() = default;
    lease(adopt_t, ferry_lease *raw, const shape &form) noexcept
        : lease::owning({form, {ferry_lease_pointer(raw), nullptr, 0}}, detail::lease_owner(raw))
    {
    }

    /* A pointer must not outlive its lease. */
    operator T *() const &noexcept { return this->data(); }
    operator T *() const && = delete;

    /* For a lease on a queue, before anything but that queue's work uses it. */
    void wait() const { check(ferry_lease_wait(this->owner_.get())); }
};

/* The indexes of one dimension: i, {begin, end} without the end, or ferry::all. */
class range
{
public:
    constexpr range() noexcept = default;
    template <class I, detail::if_integers<I> = true>
    constexpr range(I index) noexcept : range(size_t(index), size_t(index) + 1)
    {
    }
    template <class I, class J, detail::if_integers<I, J> = true>
    constexpr range(I begin, J end) noexcept
        : begin_(size_t(begin)), end_(size_t(end)), is_all_(false)
    {
    }

    size_t begin() const noexcept { return begin_; }
    size_t size_within(size_t extent, char axis) const
    {
        if (is_all_)
            return extent;
        if (begin_ <= end_ && end_ <= extent)
            return end_ - begin_;
        throw error(FERRY_OUT_OF_RANGE, "the range {" + std::to_string(ptrdiff_t(begin_)) + ", " +
                                            std::to_string(ptrdiff_t(end_)) + "} in " + axis +
                                            " is not within the extent " + std::to_string(extent));
    }

private:
    size_t begin_ = 0, end_ = 0;
    bool is_all_ = true;
};

inline constexpr range all;

/* Part of a buffer or of plain memory. Like the ferry_view that it converts to, it owns nothing. */
template <class T>
class view : public shape
{
    static_assert(std::is_trivially_copyable_v<T>, "Ferry copies elements as bytes");

public:
    using element_type = T;

    view() = default;
    /* `offset` counts bytes from the start of the buffer or, without one, from `plain`. */
    view(const shape &form, ferry_buffer *owner, size_t offset, const void *plain) noexcept
        : shape(form), buffer_(owner), offset_(offset), plain_(plain)
    {
    }
    template <class U, std::enable_if_t<std::is_same_v<const U, T>, bool> = true>
    view(const view<U> &other) noexcept : view(other, other.buffer_, other.offset_, other.plain_)
    {
    }

    operator ferry_view() const noexcept
    {
        const auto [x, y, z] = extents();
        return {buffer_,
                offset_,
                x * sizeof(T),
                y,
                z,
                row_pitch() * sizeof(T),
                slice_pitch() * sizeof(T),
                plain_};
    }

    view slice(range x, range y = all, range z = all) const
    {
        const ferry::extents counts(x.size_within(extents().x, 'x'),
                                    y.size_within(extents().y, 'y'),
                                    z.size_within(extents().z, 'z'));
        const size_t skipped = x.begin() + y.begin() * row_pitch() + z.begin() * slice_pitch();
        return {{counts, row_pitch(), slice_pitch()},
                buffer_,
                offset_ + (counts.x && counts.y && counts.z ? skipped * sizeof(T) : 0),
                plain_};
    }
    view reshape(ferry::extents counts) const
    {
        require_no_gaps("reshaping");
        const shape form = detail::packed<T>(counts);
        if (form.size() != size())
            throw error(FERRY_INVALID_ARGUMENT, "the view has " + std::to_string(size()) +
                                                    " elements, not " +
                                                    std::to_string(form.size()));
        return {form, buffer_, offset_, plain_};
    }

    /* These lease a buffer's view on the host or, given a queue, on its device. */
    [[nodiscard]] lease<const T> read(ferry_queue *on = nullptr) const
    {
        return map<const T>(on, FERRY_READ);
    }
    /* The old contents are gone, so write every element. */
    [[nodiscard]] lease<T> write(ferry_queue *on = nullptr) const
    {
        static_assert(!std::is_const_v<T>, "the view's elements are const");
        return map<T>(on, FERRY_WRITE);
    }
    [[nodiscard]] lease<T> read_write(ferry_queue *on = nullptr) const
    {
        static_assert(!std::is_const_v<T>, "the view's elements are const");
        return map<T>(on, FERRY_READ_WRITE);
    }

    void publish() const { check(ferry_publish(*this)); }
    void discard() const { check(ferry_discard(*this)); }
    void declare_write(ferry_queue *on = nullptr) const
    {
        check(on ? ferry_declare_write_on(on, *this) : ferry_declare_write(*this));
    }

private:
    template <class>
    friend class view;

    template <class U>
    lease<U> map(ferry_queue *on, ferry_mode mode) const
    {
        ferry_lease *raw = nullptr;
        check(on ? ferry_map_on(on, *this, mode, &raw) : ferry_map(*this, mode, &raw));
        return {adopt, raw, *this};
    }

    ferry_buffer *buffer_ = nullptr;
    size_t offset_ = 0;
    const void *plain_ = nullptr;
};

/* A view of any memory: pageable, pinned, managed or on a device. */
template <class T>
view<T> plain(T *first, extents counts)
{
    return {detail::packed<T>(counts), nullptr, 0, first};
}

namespace detail
{

template <class T>
view<T> as_view(const view<T> &given);

template <class X, class = void>
inline constexpr bool is_view = false;
template <class X>
inline constexpr bool is_view<X, std::void_t<decltype(detail::as_view(std::declval<X>()))>> = true;

} // namespace detail

/* What calls take in place of a view: also a lease, or anything with std::data and std::size. */
template <class Memory>
auto view_of(Memory &&memory)
{
    using bare = std::remove_cv_t<std::remove_reference_t<Memory>>;
    if constexpr (detail::is_view<Memory>) {
        return view<typename bare::element_type>(memory);
    } else {
        using pointer = decltype(std::data(std::declval<bare &>()));
        /* Only what does not own its elements, such as std::span, leaves them mutable when const.
         */
        static_assert(std::is_lvalue_reference_v<Memory> ||
                          (std::is_trivially_copyable_v<bare> &&
                           std::is_same_v<pointer, decltype(std::data(std::as_const(memory)))>),
                      "the operation would outlive this temporary");
        if constexpr (std::is_base_of_v<shape, bare>)
            return view<std::remove_pointer_t<pointer>>(memory, nullptr, 0, memory.data());
        else
            return plain(std::data(memory), std::size(memory));
    }
}

} // namespace ferry

#endif
