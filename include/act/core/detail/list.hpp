#pragma once

namespace act::detail {

/// Lets an object stand in one intrusive list for each `Tag`, and leave it in O(1).
template <class Tag>
class list_node {
public:
    // NOLINTBEGIN(bugprone-crtp-constructor-accessibility): a tag only names a list.
    list_node() noexcept = default;
    list_node(const list_node&) = delete;
    // NOLINTEND(bugprone-crtp-constructor-accessibility)
    list_node& operator=(const list_node&) = delete;
    ~list_node() { unlink(); }

    [[nodiscard]] bool is_linked() const noexcept { return previous_ != nullptr; }

    void unlink() noexcept
    {
        if (is_linked()) {
            previous_->next_ = next_;
            next_->previous_ = previous_;
            previous_ = nullptr;
        }
    }

private:
    template <class, class>
    friend class list;

    list_node* previous_ = nullptr;
    list_node* next_ = nullptr;
};

/// A first-in, first-out list of objects that it does not own.
template <class T, class Tag = T>
class list {
    using node = list_node<Tag>;

public:
    list() noexcept { reset(); }
    list(const list&) = delete;
    list& operator=(const list&) = delete;
    ~list() { clear(); }

    [[nodiscard]] bool empty() const noexcept { return ends_.next_ == &ends_; }

    /// Takes `item` out of any list that it was in.
    void push_back(T& item) noexcept
    {
        static_cast<node&>(item).unlink();
        link(item, *ends_.previous_, ends_);
    }

    void push_front(T& item) noexcept
    {
        static_cast<node&>(item).unlink();
        link(item, ends_, *ends_.next_);
    }

    [[nodiscard]] T& front() noexcept { return static_cast<T&>(*ends_.next_); }

    T& pop_front() noexcept
    {
        node* const first = ends_.next_;
        ends_.next_ = first->next_;
        first->next_->previous_ = &ends_;
        first->previous_ = nullptr;
        return static_cast<T&>(*first);
    }

    /// Moves all of `other` to the end of this list.
    void append(list& other) noexcept
    {
        if (other.empty()) {
            return;
        }
        other.ends_.next_->previous_ = ends_.previous_;
        other.ends_.previous_->next_ = &ends_;
        ends_.previous_->next_ = other.ends_.next_;
        ends_.previous_ = other.ends_.previous_;
        other.reset();
    }

    void clear() noexcept
    {
        while (!empty()) {
            pop_front();
        }
    }

    /// `visit` must leave this list as it is.
    template <class Visit>
    void for_each(Visit visit)
    {
        for (node* at = ends_.next_; at != &ends_; at = at->next_) {
            visit(static_cast<T&>(*at));
        }
    }

    /// The same in any order. It walks from both ends at once, so that the cache misses overlap.
    template <class Visit>
    void for_each_unordered(Visit visit)
    {
        node* low = &ends_;
        node* high = &ends_;
        while (low->next_ != high) {
            low = low->next_;
            visit(static_cast<T&>(*low));
            if (high->previous_ != low) {
                high = high->previous_;
                visit(static_cast<T&>(*high));
            }
        }
    }

private:
    static void link(node& added, node& previous, node& next) noexcept
    {
        added.previous_ = &previous;
        added.next_ = &next;
        previous.next_ = &added;
        next.previous_ = &added;
    }

    void reset() noexcept { ends_.previous_ = ends_.next_ = &ends_; }

    node ends_;
};

} // namespace act::detail
