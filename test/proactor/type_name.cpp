#include "proactor/type_name.hpp"
#include "support/catch.hpp"

#include <map>

namespace act::test {

TEST_CASE("a type's name is taken apart at its outermost brackets, or not at all")
{
    using detail::type_name;
    const type_name member = type_name::parse("a::b<int, c<d, e>, void (f, g) >::h<i>");
    CHECK(member.head == "a::b");
    CHECK(member.arguments == std::vector<std::string>{"int", "c<d, e>", "void (f, g)"});
    CHECK(member.tail == "::h<i>");
    CHECK(type_name::of(typeid(std::pair<int, std::map<int, int>>)).arguments.size() == 2);

    for (const char* const unsure : {"int", "a<b", "a<b::operator>(c)::{lambda()#1}, d>"}) {
        CHECK(type_name::parse(unsure).head.empty());
    }
}

} // namespace act::test
