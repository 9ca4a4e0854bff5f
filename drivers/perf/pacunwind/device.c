// SPDX-License-Identifier: GPL-2.0-only
/*
 * /dev/pacunwind. Each open file owns the tables that are loaded through it, so
 * a profiler that is killed leaves no file pinned.
 */

#include <linux/capability.h>
#include <linux/cleanup.h>
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/pacunwind.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "device.h"
#include "mapping.h"
#include "registry.h"
#include "stats.h"

static_assert(sizeof(struct pacunwind_load) == 24);
static_assert(sizeof(struct pacunwind_unload) == 16);
static_assert(sizeof(struct pacunwind_stats) == 208);
static_assert(sizeof(struct pacunwind_hold) == 16);
static_assert(sizeof(struct pacunwind_table_info) == 4376);

static struct pacunwind_owner system_owner = {
	.holds = LIST_HEAD_INIT(system_owner.holds),
};

static struct pacunwind_owner *owner_for(struct file *filp, u32 flags)
{
	return flags & PACUNWIND_PERSIST ? &system_owner : filp->private_data;
}

static int pacunwind_load(struct file *filp, const void __user *uarg)
{
	struct pacunwind_load arg;
	struct file *file;
	void *data;
	int err;

	if (copy_from_user(&arg, uarg, sizeof(arg)))
		return -EFAULT;
	if (arg.flags & ~PACUNWIND_PERSIST)
		return -EINVAL;
	if (arg.size > PACUNWIND_MAX_TABLE_SIZE)
		return -E2BIG;

	file = pacunwind_mapping_get_file(arg.mapping);
	if (IS_ERR(file))
		return PTR_ERR(file);

	data = vmemdup_user(u64_to_user_ptr(arg.table), arg.size);
	if (IS_ERR(data))
		err = PTR_ERR(data);
	else
		err = pacunwind_registry_add(owner_for(filp, arg.flags), file,
					     data, arg.size);

	if (file)
		fput(file);
	return err;
}

static int apply_to_mapping(int (*action)(struct pacunwind_owner *, struct file *),
			    struct pacunwind_owner *owner, unsigned long mapping)
{
	struct file *file = pacunwind_mapping_get_file(mapping);
	int err;

	if (IS_ERR(file))
		return PTR_ERR(file);

	err = action(owner, file);
	if (file)
		fput(file);
	return err;
}

static int pacunwind_hold(struct file *filp, const void __user *uarg)
{
	struct pacunwind_hold arg;

	if (copy_from_user(&arg, uarg, sizeof(arg)))
		return -EFAULT;
	if (arg.flags & ~PACUNWIND_PERSIST || arg.reserved)
		return -EINVAL;

	return apply_to_mapping(pacunwind_registry_hold, owner_for(filp, arg.flags),
				arg.mapping);
}

static int pacunwind_unload(struct file *filp, const void __user *uarg)
{
	struct pacunwind_unload arg;

	if (copy_from_user(&arg, uarg, sizeof(arg)))
		return -EFAULT;
	if (arg.flags & ~(PACUNWIND_PERSIST | PACUNWIND_ALL) || arg.reserved)
		return -EINVAL;

	if (arg.flags & PACUNWIND_ALL) {
		if (arg.mapping)
			return -EINVAL;
		pacunwind_registry_clear(owner_for(filp, arg.flags));
		return 0;
	}

	return apply_to_mapping(pacunwind_registry_remove, owner_for(filp, arg.flags),
				arg.mapping);
}

static int pacunwind_next_table(struct pacunwind_table_info __user *uarg)
{
	struct pacunwind_table_info *info __free(kfree) = kzalloc_obj(*info, GFP_KERNEL);
	int err;

	if (!info)
		return -ENOMEM;
	if (get_user(info->id, &uarg->id))
		return -EFAULT;

	err = pacunwind_registry_describe_next(info);
	if (err)
		return err;
	return copy_to_user(uarg, info, sizeof(*info)) ? -EFAULT : 0;
}

static int pacunwind_get_stats(void __user *uarg)
{
	struct pacunwind_stats stats = {};

	pacunwind_registry_usage(&stats);
	pacunwind_stats_sum(&stats);
	return copy_to_user(uarg, &stats, sizeof(stats)) ? -EFAULT : 0;
}

static long pacunwind_ioctl(struct file *filp, unsigned int cmd,
			    unsigned long arg)
{
	void __user *uarg = (void __user *)arg;

	switch (cmd) {
	case PACUNWIND_IOC_LOAD:
		return perfmon_capable() ? pacunwind_load(filp, uarg) : -EPERM;
	case PACUNWIND_IOC_UNLOAD:
		return perfmon_capable() ? pacunwind_unload(filp, uarg) : -EPERM;
	case PACUNWIND_IOC_HOLD:
		return perfmon_capable() ? pacunwind_hold(filp, uarg) : -EPERM;
	case PACUNWIND_IOC_SWEEP:
		return perfmon_capable() ? pacunwind_registry_sweep(filp->private_data) : -EPERM;
	case PACUNWIND_IOC_NEXT_TABLE:
		return perfmon_capable() ? pacunwind_next_table(uarg) : -EPERM;
	case PACUNWIND_IOC_STATS:
		return pacunwind_get_stats(uarg);
	default:
		return -ENOTTY;
	}
}

static int pacunwind_open(struct inode *inode, struct file *filp)
{
	struct pacunwind_owner *owner;

	owner = kmalloc_obj(*owner, GFP_KERNEL_ACCOUNT);
	if (!owner)
		return -ENOMEM;

	INIT_LIST_HEAD(&owner->holds);
	filp->private_data = owner;
	return 0;
}

static int pacunwind_release(struct inode *inode, struct file *filp)
{
	pacunwind_registry_clear(filp->private_data);
	kfree(filp->private_data);
	return 0;
}

static const struct file_operations pacunwind_fops = {
	.owner		= THIS_MODULE,
	.open		= pacunwind_open,
	.release	= pacunwind_release,
	.unlocked_ioctl	= pacunwind_ioctl,
	.compat_ioctl	= compat_ptr_ioctl,
};

static struct miscdevice pacunwind_device = {
	.minor	= MISC_DYNAMIC_MINOR,
	.name	= "pacunwind",
	.fops	= &pacunwind_fops,
	/* CAP_PERFMON guards the ioctls, and its holder need not be root. */
	.mode	= 0666,
};

int __init pacunwind_device_init(void)
{
	return misc_register(&pacunwind_device);
}

void pacunwind_device_exit(void)
{
	misc_deregister(&pacunwind_device);
	pacunwind_registry_clear(&system_owner);
}
