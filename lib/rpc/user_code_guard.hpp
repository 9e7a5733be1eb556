#pragma once

#include <act/rpc/detail/responder.hpp>

namespace act::rpc::detail {

class responder::user_code_guard {
public:
    explicit user_code_guard(responder& of) noexcept : of_{of} { ++of_.user_code_depth_; }
    user_code_guard(const user_code_guard&) = delete;
    user_code_guard& operator=(const user_code_guard&) = delete;

    ~user_code_guard()
    {
        --of_.user_code_depth_;
        if (of_.releases_methods_) [[unlikely]] {
            of_.release_methods();
        }
    }

private:
    responder& of_;
};

} // namespace act::rpc::detail
