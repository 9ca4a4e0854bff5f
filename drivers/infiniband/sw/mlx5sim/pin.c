// SPDX-License-Identifier: GPL-2.0-only
/*
 * The user memory that the device reads by itself: rings and doorbell records. The
 * core charges it to RLIMIT_MEMLOCK.
 */

#include <linux/cleanup.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "context.h"
#include "pin.h"

/* The library packs records into pages, and a card is charged once for each page. */
struct mlx5sim_record_page {
	struct list_head node;
	struct mlx5sim_ucontext *ucontext;
	struct ib_umem *umem;
	unsigned int users;
};

static void *map_umem(struct ib_umem *umem)
{
	size_t nr_pages = ib_umem_num_pages(umem), i = 0;
	struct page **pages = kvmalloc_array(nr_pages, sizeof(*pages), GFP_KERNEL);
	struct sg_page_iter iter;
	void *base;

	if (!pages)
		return NULL;

	for_each_sgtable_page(&umem->sgt_append.sgt, &iter, 0)
		pages[i++] = sg_page_iter_page(&iter);
	base = vmap(pages, nr_pages, VM_MAP, PAGE_KERNEL);
	kvfree(pages);
	return base ? base + ib_umem_offset(umem) : NULL;
}

int mlx5sim_ring_pin(struct mlx5sim_ring *ring, struct ib_device *ibdev, u64 addr, size_t size)
{
	struct ib_umem *umem;

	*ring = (struct mlx5sim_ring){};
	if (!size)
		return 0;
	if (!IS_ALIGNED(addr, MLX5_SEND_WQE_BB))
		return -EINVAL;

	/* Writable even to read, or a page that is not yet touched would not stay shared. */
	umem = ib_umem_get_va(ibdev, addr, size, IB_ACCESS_LOCAL_WRITE);
	if (IS_ERR(umem))
		return PTR_ERR(umem);

	ring->base = map_umem(umem);
	if (!ring->base) {
		ib_umem_release(umem);
		return -ENOMEM;
	}
	ring->umem = umem;
	return 0;
}

void mlx5sim_ring_unpin(struct mlx5sim_ring *ring)
{
	if (!ring->umem)
		return;

	vunmap(PTR_ALIGN_DOWN(ring->base, PAGE_SIZE));
	ib_umem_release(ring->umem);
}

static struct mlx5sim_record_page *get_page_at(struct mlx5sim_ucontext *ucontext, u64 addr)
{
	struct mlx5sim_record_page *page;
	struct ib_umem *umem;

	list_for_each_entry(page, &ucontext->record_pages, node) {
		if (page->umem->address == addr && page->umem->owning_mm == current->mm)
			return page;
	}

	umem = ib_umem_get_va(ucontext->ibucontext.device, addr, PAGE_SIZE,
			      IB_ACCESS_LOCAL_WRITE);
	if (IS_ERR(umem))
		return ERR_CAST(umem);

	page = kmalloc_obj(*page, GFP_KERNEL_ACCOUNT);
	if (!page) {
		ib_umem_release(umem);
		return ERR_PTR(-ENOMEM);
	}
	*page = (struct mlx5sim_record_page){ .ucontext = ucontext, .umem = umem };
	list_add(&page->node, &ucontext->record_pages);
	return page;
}

int mlx5sim_record_pin(struct mlx5sim_record *record, struct mlx5sim_ucontext *ucontext,
		       u64 addr)
{
	struct mlx5sim_record_page *page;

	if (!IS_ALIGNED(addr, 2 * sizeof(*record->words)))
		return -EINVAL;

	guard(mutex)(&ucontext->records_lock);
	page = get_page_at(ucontext, ALIGN_DOWN(addr, PAGE_SIZE));
	if (IS_ERR(page))
		return PTR_ERR(page);

	page->users++;
	record->page = page;
	record->words = sg_virt(page->umem->sgt_append.sgt.sgl) + offset_in_page(addr);
	return 0;
}

/* A record that was never pinned is all zero, and is left alone. */
void mlx5sim_record_unpin(struct mlx5sim_record *record)
{
	struct mlx5sim_record_page *page = record->page;

	if (!page)
		return;

	guard(mutex)(&page->ucontext->records_lock);
	if (--page->users)
		return;
	list_del(&page->node);
	ib_umem_release(page->umem);
	kfree(page);
}
