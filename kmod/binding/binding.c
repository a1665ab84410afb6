// SPDX-License-Identifier: GPL-2.0
/*
 * Bindings: the policies that a process has recorded for its addresses.
 *
 * A module cannot hang data on a VMA, so each process that binds gets a tree of
 * its own, and an mmu notifier that prunes the tree as addresses are unmapped.
 */
#include <linux/hashtable.h>
#include <linux/interval_tree.h>
#include <linux/mmu_notifier.h>
#include <linux/slab.h>
#include <linux/workqueue.h>

#include "../mm/scan.h"
#include "binding.h"

struct binding {
	struct interval_tree_node range;
	struct memid_policy *policy;
};

/**
 * struct memid_mm_state - the bindings of one address space
 * @notifier: also holds the mm_struct, whose address is the key in @hash
 * @hash: entry in states. Whoever takes it out destroys the state.
 * @destroy: does that after the process exits; a notifier cannot remove itself
 * @lock: guards the rest
 * @bindings: they never overlap
 * @nr_bindings: at most PMBIND_MAX_BINDINGS
 * @nr_kept: see struct memoryids_activity_args
 * @nr_hot: likewise
 * @binds: likewise
 * @changes: likewise
 */
struct memid_mm_state {
	struct mmu_notifier notifier;
	struct hlist_node hash;
	struct work_struct destroy;
	spinlock_t lock;	/* taken in the notifier: never reclaim under it */
	struct rb_root_cached bindings;
	unsigned int nr_bindings;
	unsigned int nr_kept;
	unsigned int nr_hot;
	u64 binds;
	u64 changes;
};

static DEFINE_HASHTABLE(states, 8);
static DEFINE_SPINLOCK(states_lock);
static struct workqueue_struct *destroy_queue;

/* The lowest binding that overlaps [@start, @last]. */
static struct binding *memid_binding_first(struct memid_mm_state *state, unsigned long start,
					   unsigned long last)
{
	struct interval_tree_node *range = interval_tree_iter_first(&state->bindings, start, last);

	return range ? container_of(range, struct binding, range) : NULL;
}

/* Adds @change to the counts that a binding with @policy is in. */
static void memid_binding_count(struct memid_mm_state *state, const struct memid_policy *policy,
				int change)
{
	state->nr_bindings += change;
	if (policy->keep)
		WRITE_ONCE(state->nr_kept, state->nr_kept + change);
	if (policy->mode == PMBIND_HOT)
		state->nr_hot += change;
}

static void memid_binding_insert(struct memid_mm_state *state, struct binding *binding,
				 unsigned long start, unsigned long last,
				 struct memid_policy *policy)
{
	*binding = (struct binding){
		.range = { .start = start, .last = last },
		.policy = memid_policy_get(policy),
	};
	interval_tree_insert(&binding->range, &state->bindings);
	memid_binding_count(state, policy, 1);
}

static void memid_binding_resize(struct memid_mm_state *state, struct binding *binding,
				 unsigned long start, unsigned long last)
{
	interval_tree_remove(&binding->range, &state->bindings);
	binding->range.start = start;
	binding->range.last = last;
	interval_tree_insert(&binding->range, &state->bindings);
}

static void memid_binding_delete(struct memid_mm_state *state, struct binding *binding)
{
	interval_tree_remove(&binding->range, &state->bindings);
	memid_binding_count(state, binding->policy, -1);
	memid_policy_put(binding->policy);
	kfree(binding);
}

static bool memid_binding_would_split(struct memid_mm_state *state, unsigned long start,
				      unsigned long last)
{
	struct binding *binding = memid_binding_first(state, start, last);

	return binding && binding->range.start < start && binding->range.last > last;
}

/*
 * Unbinds [@start, @last]. If that splits a binding, the upper part goes into *@preallocated,
 * which is then set to NULL. If it is NULL already, the upper part is unbound too.
 */
static void memid_binding_punch(struct memid_mm_state *state, unsigned long start,
				unsigned long last, struct binding **preallocated)
{
	struct binding *binding;

	while ((binding = memid_binding_first(state, start, last))) {
		unsigned long old_start = binding->range.start, old_last = binding->range.last;

		if (old_start < start) {
			memid_binding_resize(state, binding, old_start, start - 1);
			if (old_last > last && *preallocated) {
				memid_binding_insert(state, *preallocated, last + 1, old_last,
						     binding->policy);
				*preallocated = NULL;
			}
		} else if (old_last > last) {
			memid_binding_resize(state, binding, last + 1, old_last);
		} else {
			memid_binding_delete(state, binding);
		}
	}
}

static void memid_binding_count_change(struct memid_mm_state *state, unsigned long start,
				       unsigned long last)
{
	struct interval_tree_node *range;

	spin_lock(&state->lock);
	range = interval_tree_iter_first(&state->bindings, start, last);
	while (range && !container_of(range, struct binding, range)->policy->keep)
		range = interval_tree_iter_next(range, start, last);
	if (range)
		state->changes++;
	spin_unlock(&state->lock);
}

static int memid_mm_invalidate(struct mmu_notifier *notifier,
			       const struct mmu_notifier_range *range)
{
	struct memid_mm_state *state = container_of(notifier, struct memid_mm_state, notifier);
	struct binding *preallocated = NULL;

	if (range->start >= range->end)
		return 0;
	if (range->event != MMU_NOTIFY_UNMAP) {
		if (READ_ONCE(state->nr_kept))
			memid_binding_count_change(state, range->start, range->end - 1);
		return 0;
	}

	/* An unmap cannot be refused, and a notifier must not enter reclaim. */
	spin_lock(&state->lock);
	if (memid_binding_would_split(state, range->start, range->end - 1) &&
	    state->nr_bindings < PMBIND_MAX_BINDINGS)
		preallocated = kmalloc(sizeof(*preallocated),
				       GFP_ATOMIC | __GFP_ACCOUNT | __GFP_NOWARN);
	memid_binding_punch(state, range->start, range->end - 1, &preallocated);
	spin_unlock(&state->lock);
	return 0;
}

static void memid_mm_destroy(struct work_struct *work)
{
	struct memid_mm_state *state = container_of(work, struct memid_mm_state, destroy);
	struct binding *binding;

	mmu_notifier_unregister(&state->notifier, state->notifier.mm);
	while ((binding = memid_binding_first(state, 0, ULONG_MAX)))
		memid_binding_delete(state, binding);
	kfree(state);
}

static void memid_mm_retire(struct memid_mm_state *state)
{
	lockdep_assert_held(&states_lock);

	if (hash_hashed(&state->hash)) {
		hash_del(&state->hash);
		queue_work(destroy_queue, &state->destroy);
	}
}

static void memid_mm_release(struct mmu_notifier *notifier, struct mm_struct *mm)
{
	spin_lock(&states_lock);
	memid_mm_retire(container_of(notifier, struct memid_mm_state, notifier));
	spin_unlock(&states_lock);
}

static const struct mmu_notifier_ops state_ops = {
	.invalidate_range_start = memid_mm_invalidate,
	.release = memid_mm_release,
};

static struct memid_mm_state *memid_mm_lookup(struct mm_struct *mm)
{
	struct memid_mm_state *state;

	lockdep_assert_held(&states_lock);

	hash_for_each_possible(states, state, hash, (unsigned long)mm)
		if (state->notifier.mm == mm)
			break;
	return state;
}

/* A state outlives its target: neither the address space nor the module can go meanwhile. */
static struct memid_mm_state *memid_mm_find(struct memid_target *target)
{
	if (!target->state) {
		spin_lock(&states_lock);
		target->state = memid_mm_lookup(target->mm);
		spin_unlock(&states_lock);
	}
	return target->state;
}

static int memid_mm_register(struct memid_mm_state *state, struct mm_struct *mm)
{
	int err = mmap_write_lock_killable(mm);

	if (err)
		return err;
	err = __mmu_notifier_register(&state->notifier, mm);
	mmap_write_unlock(mm);
	return memid_restartable(err);
}

static struct memid_mm_state *memid_mm_find_or_create(struct memid_target *target)
{
	struct memid_mm_state *state;
	int err;

	if (memid_mm_find(target))
		return target->state;

	state = kzalloc(sizeof(*state), GFP_KERNEL_ACCOUNT);
	if (!state)
		return ERR_PTR(-ENOMEM);
	state->notifier.ops = &state_ops;
	state->bindings = RB_ROOT_CACHED;
	spin_lock_init(&state->lock);
	INIT_WORK(&state->destroy, memid_mm_destroy);

	err = memid_mm_register(state, target->mm);
	if (err) {
		kfree(state);
		return ERR_PTR(err);
	}

	/* Another thread may have been quicker. */
	spin_lock(&states_lock);
	target->state = memid_mm_lookup(target->mm) ?: state;
	if (target->state == state)
		hash_add(states, &state->hash, (unsigned long)target->mm);
	spin_unlock(&states_lock);
	if (target->state != state)
		memid_mm_destroy(&state->destroy);
	return target->state;
}

/* Extends [*@start, *@last] over adjacent bindings with an equal @policy. */
static void memid_binding_merge(struct memid_mm_state *state, unsigned long *start,
				unsigned long *last, const struct memid_policy *policy)
{
	struct binding *below = *start ? memid_binding_first(state, *start - 1, *start - 1) : NULL;
	struct binding *above = memid_binding_first(state, *last + 1, *last + 1);

	if (below && memid_policy_equal(below->policy, policy))
		*start = below->range.start;
	if (above && memid_policy_equal(above->policy, policy))
		*last = above->range.last;
}

/* The change in nr_bindings from unbinding [@start, @last]. Any decrease is given as -1. */
static int memid_binding_punch_delta(struct memid_mm_state *state, unsigned long start,
				     unsigned long last)
{
	struct binding *binding = memid_binding_first(state, start, last);

	if (memid_binding_would_split(state, start, last))
		return 1;
	if (binding && binding->range.start < start)
		binding = binding->range.last < last ?
			  memid_binding_first(state, binding->range.last + 1, last) : NULL;
	return binding && binding->range.last <= last ? -1 : 0;
}

/* Takes the two bindings that it may need from @preallocated, and leaves NULL there. */
static int memid_binding_store(struct memid_mm_state *state, unsigned long start,
			       unsigned long last, struct memid_policy *policy,
			       struct binding *preallocated[2])
{
	bool bind = policy->mode != PMBIND_DEFAULT;
	int err = 0;

	spin_lock(&state->lock);
	memid_binding_merge(state, &start, &last, policy);
	if (state->nr_bindings + memid_binding_punch_delta(state, start, last) + bind >
	    PMBIND_MAX_BINDINGS) {
		err = -ENOSPC;
		goto unlock;
	}

	memid_binding_punch(state, start, last, &preallocated[0]);
	if (bind) {
		memid_binding_insert(state, preallocated[1], start, last, policy);
		preallocated[1] = NULL;
	}
	if (policy->keep || policy->mode == PMBIND_HOT)
		state->binds++;
unlock:
	spin_unlock(&state->lock);
	return err;
}

/*
 * Under mmap_lock, no unmap can slip in between the check and the record. Taking
 * it for writing also waits out a batch that the rebalancer moves by the old policy.
 */
static int memid_binding_check_and_store(struct memid_target *target, unsigned long start,
					 unsigned long end, struct memid_policy *policy,
					 struct binding *preallocated[2])
{
	struct memid_mm_state *state = target->state;
	bool exclusive = state && READ_ONCE(state->nr_kept);
	struct mm_struct *mm = target->mm;
	int err;

	err = exclusive ? mmap_write_lock_killable(mm) : mmap_read_lock_killable(mm);
	if (err)
		return err;

	if (!memid_range_mapped(mm, start, end))
		err = -EFAULT;
	else if (state)
		err = memid_binding_store(state, start, end - 1, policy, preallocated);

	if (exclusive)
		mmap_write_unlock(mm);
	else
		mmap_read_unlock(mm);
	return err;
}

/* Records @policy for [@start, @end). A failure changes nothing. */
int memid_binding_set(struct memid_target *target, unsigned long start, unsigned long end,
		      struct memid_policy *policy)
{
	struct memid_mm_state *state;
	struct binding *preallocated[2];
	int err;

	state = policy->mode == PMBIND_DEFAULT ? memid_mm_find(target) :
						 memid_mm_find_or_create(target);
	if (IS_ERR(state))
		return PTR_ERR(state);

	preallocated[0] = kmalloc(sizeof(*preallocated[0]), GFP_KERNEL_ACCOUNT);
	preallocated[1] = kmalloc(sizeof(*preallocated[1]), GFP_KERNEL_ACCOUNT);
	err = -ENOMEM;
	if (preallocated[0] && preallocated[1])
		err = memid_binding_check_and_store(target, start, end, policy, preallocated);
	kfree(preallocated[0]);
	kfree(preallocated[1]);
	return err;
}

/* Copies the binding at @addr or the next above it, if there is one. */
bool memid_binding_find(struct memid_target *target, unsigned long addr, struct memid_binding *copy)
{
	struct memid_mm_state *state = memid_mm_find(target);
	struct binding *binding;

	if (!state)
		return false;

	spin_lock(&state->lock);
	binding = memid_binding_first(state, addr, ULONG_MAX);
	if (binding)
		*copy = (struct memid_binding){
			.start = binding->range.start,
			.end = binding->range.last + 1,
			.policy = memid_policy_get(binding->policy),
		};
	spin_unlock(&state->lock);
	return binding;
}

/* A reference to the policy that all of [@start, @end) is bound to, or NULL. */
struct memid_policy *memid_binding_policy(struct memid_target *target, unsigned long start,
					  unsigned long end)
{
	struct memid_binding binding;

	if (!memid_binding_find(target, start, &binding))
		return NULL;
	if (binding.start <= start && end <= binding.end)
		return binding.policy;
	memid_policy_put(binding.policy);
	return NULL;
}

/* Fills in the counts of @args. */
void memid_binding_activity(struct memid_target *target, struct memoryids_activity_args *args)
{
	struct memid_mm_state *state = memid_mm_find(target);

	*args = (struct memoryids_activity_args){ .size = args->size };
	if (!state)
		return;

	spin_lock(&state->lock);
	args->nr_kept = state->nr_kept;
	args->nr_hot = state->nr_hot;
	args->binds = state->binds;
	args->changes = state->changes;
	spin_unlock(&state->lock);
}

int memid_binding_init(void)
{
	destroy_queue = alloc_workqueue("memoryids", WQ_UNBOUND, 0);
	return destroy_queue ? 0 : -ENOMEM;
}

/* Processes with bindings outlive the module, so unregister their notifiers now. */
void memid_binding_exit(void)
{
	struct hlist_node *next;
	struct memid_mm_state *state;
	unsigned int bucket;

	spin_lock(&states_lock);
	hash_for_each_safe(states, bucket, next, state, hash)
		memid_mm_retire(state);
	spin_unlock(&states_lock);
	destroy_workqueue(destroy_queue);
}
