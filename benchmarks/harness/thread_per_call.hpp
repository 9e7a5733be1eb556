#pragma once

#include <future>
#include <thread>
#include <utility>

namespace bench {

/// A call that runs on a `std::thread` of its own.
template <class Result>
class thread_call {
public:
    template <class Function>
    explicit thread_call(Function function)
    {
        std::packaged_task<Result()> task{std::move(function)};
        result_ = task.get_future();
        thread_ = std::jthread{std::move(task)};
    }

    Result get()
    {
        thread_.join();
        return result_.get();
    }

private:
    std::future<Result> result_;
    std::jthread thread_;
};

/// A call that runs under `std::async`.
template <class Result>
class async_call {
public:
    template <class Function>
    explicit async_call(Function function)
        : result_{std::async(std::launch::async, std::move(function))}
    {
    }

    Result get() { return result_.get(); }

private:
    std::future<Result> result_;
};

} // namespace bench
