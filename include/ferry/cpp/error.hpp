/* Failures as exceptions. */
#ifndef FERRY_CPP_ERROR_HPP
#define FERRY_CPP_ERROR_HPP

#include <ferry/status.h>

#include <deque>
#include <exception>
#include <mutex>
#include <stdexcept>
#include <string>

namespace ferry
{

/* what() names the cause. */
class error : public std::runtime_error
{
public:
    error(ferry_status status, const std::string &message,
          ferry_backend backend = FERRY_BACKEND_NONE, int code = 0)
        : std::runtime_error(message), status_(status), backend_(backend), code_(code)
    {
    }

    ferry_status status() const noexcept { return status_; }
    /* Whose driver failed, and that driver's or the system's own code. */
    ferry_backend backend() const noexcept { return backend_; }
    int code() const noexcept { return code_; }

private:
    ferry_status status_;
    ferry_backend backend_;
    int code_;
};

namespace detail
{

/*
 * An exception cannot cross the C library, but a native call's result does, as the code of its
 * failure. So the exception waits here under such a code. All shared objects must see one table,
 * since one may collect what another threw.
 */
class __attribute__((visibility("default"))) native_exceptions
{
public:
    /* It is never destroyed, since native calls still run while the process exits. */
    static native_exceptions &instance()
    {
        static auto *const table = new native_exceptions;
        return *table;
    }

    /* Gives the result with which the native call is to fail. */
    static int keep_current() noexcept
    {
        try {
            native_exceptions &table = instance();
            const std::lock_guard<std::mutex> locked(table.lock_);
            table.kept_.push_back(std::current_exception());
            return first_code - int((table.dropped_ + table.kept_.size() - 1) % code_count);
        } catch (...) {
            return unknown_code;
        }
    }

    /* A failure can be reported again, to each reader of its bytes, so the latest ones stay. */
    std::exception_ptr find(int code)
    {
        if (code > first_code || code <= first_code - int(code_count))
            return nullptr;
        std::deque<std::exception_ptr> old; /* Their destructors run without the lock. */
        const std::lock_guard<std::mutex> locked(lock_);
        const size_t index = (size_t(first_code - code) - dropped_) % code_count;
        if (index >= kept_.size())
            return nullptr;
        std::exception_ptr found = kept_[index];
        for (size_t i = most_kept; i < index; i++, dropped_++) {
            old.push_back(std::move(kept_.front()));
            kept_.pop_front();
        }
        return found;
    }

private:
    /* No library is likely to have codes of its own here. */
    static constexpr int unknown_code = -0x5e000000, first_code = unknown_code - 1;
    static constexpr size_t code_count = size_t(1) << 28, most_kept = 256;

    std::mutex lock_;
    std::deque<std::exception_ptr> kept_;
    size_t dropped_ = 0;
};

[[noreturn]] __attribute__((cold, noinline)) inline void throw_last_error(ferry_status status)
{
    const ferry_error &last = *ferry_last_error();
    const error failure(status, last.message, last.backend, last.code);
    if (status == FERRY_DRIVER_ERROR && !last.call) {
        if (std::exception_ptr thrown = native_exceptions::instance().find(last.code))
            std::rethrow_exception(thrown);
    }
    throw error(failure);
}

} // namespace detail

/* Throws if the C call that has just returned `status` failed. */
inline void check(ferry_status status)
{
    if (status != FERRY_OK)
        detail::throw_last_error(status);
}

} // namespace ferry

#endif
