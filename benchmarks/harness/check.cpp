#include "harness/check.hpp"

#include <stdexcept>

namespace bench {

void fail(const char* reason)
{
    throw std::runtime_error{reason};
}

void fail(std::error_code error)
{
    throw std::system_error{error};
}

} // namespace bench
