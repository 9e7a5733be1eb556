// A program's own msgpack adaptors do not clash with the library.

#include "support/catch.hpp"

#include <act/rpc/value.hpp>

namespace act::test::own_adaptors {

template <class T>
struct boxed {
    T content;
};

using fortnights = std::chrono::duration<int, std::ratio<1'209'600>>;

} // namespace act::test::own_adaptors

/// It has the form of msgpack-cxx's adaptor for Boost.Fusion, which matches on any type.
template <class T>
struct msgpack::v1::adaptor::pack<
    T, std::enable_if_t<act::detail::made_from<T, act::test::own_adaptors::boxed>>> {
    template <class Packer>
    Packer& operator()(Packer& out, const T& box) const
    {
        return out.pack(box.content);
    }
};

template <>
struct msgpack::adaptor::pack<act::test::own_adaptors::fortnights> {
    template <class Packer>
    Packer& operator()(Packer& out, act::test::own_adaptors::fortnights length) const
    {
        return out.pack(length.count());
    }
};

namespace act::test::own_adaptors {

TEST_CASE("a program's adaptor can match a family of types, or replace the one for a duration")
{
    CHECK(rpc::value::of(std::vector{boxed<int>{7}}) == rpc::value::of(std::vector{7}));
    CHECK(rpc::value::of(fortnights{2}) == rpc::value::of(2));
}

} // namespace act::test::own_adaptors
