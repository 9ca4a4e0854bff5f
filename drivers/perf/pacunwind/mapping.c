// SPDX-License-Identifier: GPL-2.0-only
/*
 * From an address of the current task to the file that is mapped there.
 */

#include <linux/compat.h>
#include <linux/err.h>
#include <linux/fs.h>
#include <linux/maple_tree.h>
#include <linux/mm.h>
#include <linux/mutex.h>
#include <linux/sched.h>
#include <linux/sched/signal.h>
#include <linux/uaccess.h>

#include "mapping.h"
#include "registry.h"

/* A look-up that races with a change to its VMA is tried this many times. */
#define MAX_TRIES	3

/* uprobes keeps its VMA to itself, but no other without a file has these. */
#define XOL_FLAGS	(VM_EXEC | VM_IO | VM_DONTCOPY)

static bool is_vdso(const struct mm_struct *mm, unsigned long vm_start)
{
	return vm_start == (unsigned long)READ_ONCE(mm->context.vdso);
}

static struct pacunwind_entry *find_entry(const struct file *file)
{
	struct inode *inode;

	/*
	 * Nothing keeps the file alive, and overlayfs frees its backing files
	 * with no grace period. What is read here is only ever a key.
	 */
	if (get_kernel_nofault(inode, &file->f_inode) || !inode)
		return NULL;

	return pacunwind_registry_find(inode);
}

/**
 * pacunwind_mapping_find() - Find the mapping and the table for an address
 * @mapping: The result. It is written only on success.
 * @addr: An address of the current task, which has an mm.
 *
 * No lock can be taken here: even mmap_read_trylock() may have to wake a waiter
 * when it is released. Under PER_VMA_LOCK, RCU keeps the tree and the VMAs
 * readable, but a VMA can change as it is read. Such a race may spoil one
 * stack, and nothing else. A VMA that keeps disagreeing with the tree is being
 * split or merged, perhaps by the code that this has interrupted. @addr is then
 * given as mapped with no table, so that the walk goes on by frame pointer.
 *
 * This can interrupt a writer of the same tree. It still ends, because a writer
 * unlinks a node before it marks the node dead.
 *
 * Context: An RCU read-side section, in any context.
 * Return: Whether anything is mapped at @addr.
 */
bool pacunwind_mapping_find(struct pacunwind_mapping *mapping,
			    unsigned long addr)
{
	struct mm_struct *mm = current->mm;

	for (int i = 0; i < MAX_TRIES; i++) {
		/* Not vma_lookup(), which fires a tracepoint. */
		MA_STATE(mas, &mm->mm_mt, addr, addr);
		struct vm_area_struct *vma = mas_walk(&mas);
		unsigned long start, end, pgoff;
		struct file *file;

		if (!vma)
			return false;

		start = READ_ONCE(vma->vm_start);
		end = READ_ONCE(vma->vm_end);
		pgoff = READ_ONCE(vma->vm_pgoff);
		file = READ_ONCE(vma->vm_file);
		if (READ_ONCE(vma->vm_mm) != mm || addr < start || addr >= end)
			continue;

		mapping->start = start;
		mapping->size = end - start;
		mapping->bias = start;
		mapping->entry = NULL;
		mapping->is_xol = !file && (READ_ONCE(vma->vm_flags) & XOL_FLAGS) == XOL_FLAGS;
		if (file) {
			mapping->bias -= pgoff << PAGE_SHIFT;
			mapping->entry = find_entry(file);
		} else if (is_vdso(mm, start)) {
			mapping->entry = pacunwind_registry_find(NULL);
		}
		return true;
	}

	*mapping = (struct pacunwind_mapping){ .start = addr, .size = 1, .bias = addr };
	return true;
}

/**
 * pacunwind_exec_has_replaced_mm() - Whether execve() has dropped the old program
 *
 * Until exec_mmap(), the user registers and the mm are both the old program's, and
 * its stack can be walked. From then until start_thread(), the registers are the
 * old program's and the mm is the new one's, so a walk could give false frames.
 *
 * No flag marks that change, but two signs of it overlap. A new mm has no end_code
 * until its program is mapped. Before the mapping starts, setup_new_exec() releases
 * cred_guard_mutex, which the task has held since before it set in_execve.
 *
 * Only the task itself replaces its mm, so the answer holds for a whole walk.
 *
 * Context: Any. The current task is in execve(), and has an mm.
 * Return: Whether the mm is the new program's.
 */
bool pacunwind_exec_has_replaced_mm(void)
{
	return !READ_ONCE(current->mm->end_code) ||
	       !mutex_is_locked(&current->signal->cred_guard_mutex);
}

/**
 * pacunwind_mapping_get_file() - Get the file that a walk would see
 * @addr: An address of the current task.
 *
 * Userspace names a file by a mapping and not by a descriptor because on
 * overlayfs the two lead to different inodes.
 *
 * Return: The file with a reference held, NULL for the vDSO, or an ERR_PTR().
 */
struct file *pacunwind_mapping_get_file(unsigned long addr)
{
	struct mm_struct *mm = current->mm;
	struct vm_area_struct *vma;
	struct file *file;

	if (mmap_read_lock_killable(mm))
		return ERR_PTR(-EINTR);

	vma = vma_lookup(mm, untagged_addr(addr));
	if (!vma)
		file = ERR_PTR(-EFAULT);
	else if (vma->vm_file && S_ISREG(file_inode(vma->vm_file)->i_mode))
		file = get_file(vma->vm_file);
	else if (!vma->vm_file && is_vdso(mm, vma->vm_start) && !is_compat_task())
		file = NULL;
	else
		file = ERR_PTR(-EBADF);

	mmap_read_unlock(mm);
	return file;
}
