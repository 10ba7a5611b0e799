/* Calls that are recorded once, and replayed. */
#ifndef FERRY_CPP_RECORDING_HPP
#define FERRY_CPP_RECORDING_HPP

#include <ferry/cpp/memory.hpp>
#include <ferry/cpp/queue.hpp>

namespace ferry
{

class recording : public handle<ferry_recording, ferry_recording_retain, ferry_recording_release>
{
public:
    using handle::handle;
    /* Records the calls that `body` makes on the queue. If it throws, they are dropped. */
    template <class Body>
    recording(ferry_queue *on, Body &&body) : functions_(std::make_shared<function_owner>(on))
    {
        check(ferry_recording_begin(on));
        detail::recorded_functions() = functions_->list.get();
        try {
            std::forward<Body>(body)();
        } catch (...) {
            detail::recorded_functions() = nullptr;
            ferry_recording_end(on, nullptr);
            throw;
        }
        detail::recorded_functions() = nullptr;
        check(ferry_recording_end(on, &raw_));
    }

    void replay() const { check(ferry_replay(raw_, nullptr)); }

    /* Swaps them in later replays and also as objects, so that each name keeps its role. */
    template <class T>
    void swap(buffer<T> &a, buffer<T> &b) const /* NOLINT(bugprone-exception-escape) */
    {
        check(ferry_recording_swap(raw_, a.get(), b.get()));
        std::swap(a, b);
    }

    /* The C handle alone would not keep the lambdas. */
    ferry_recording *release() = delete;

private:
    /* Queued replays go on after the recording's end, so its functions wait for those. */
    struct function_owner {
        explicit function_owner(ferry_queue *on) : user(retain, on) {}
        ~function_owner()
        {
            if (!list->empty())
                detail::delete_in_order(user, std::move(list));
        }

        queue user;
        std::unique_ptr<detail::function_list> list = std::make_unique<detail::function_list>();
    };

    std::shared_ptr<function_owner> functions_;
};

} // namespace ferry

#endif
