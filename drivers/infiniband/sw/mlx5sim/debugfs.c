// SPDX-License-Identifier: GPL-2.0-only
/*
 * The settings of a link, in /sys/kernel/debug/mlx5sim/LINK.
 */

#include <linux/cleanup.h>
#include <linux/debugfs.h>

#include "mlx5sim.h"
#include "rate.h"

static struct dentry *root;

static int get_u32(void *data, u64 *value)
{
	*value = READ_ONCE(*(u32 *)data);
	return 0;
}

static int set_millionths(void *data, u64 value)
{
	if (value > MLX5SIM_PPM)
		return -ERANGE;
	WRITE_ONCE(*(u32 *)data, value);
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(million_fops, get_u32, set_millionths, "%llu\n");

static int set_rate_support(void *data, u64 value)
{
	if (value > U16_MAX)
		return -ERANGE;
	WRITE_ONCE(*(u32 *)data, value & MLX5SIM_RATE_SUPPORT_ALL);
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(rate_support_fops, get_u32, set_rate_support, "0x%04llx\n");

static int get_seed(void *data, u64 *value)
{
	struct mlx5sim_dev *dev = data;

	guard(mutex)(&dev->engine.lock);
	*value = dev->fabric.seed;
	return 0;
}

static int set_seed(void *data, u64 value)
{
	struct mlx5sim_dev *dev = data;

	guard(mutex)(&dev->engine.lock);
	mlx5sim_fabric_seed(&dev->fabric, value);
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(seed_fops, get_seed, set_seed, "%llu\n");

/* Another link can have the name: in another namespace, or from before it was renamed. */
static struct dentry *create_dir(const struct ib_device *ibdev)
{
	struct dentry *dir = debugfs_create_dir(dev_name(&ibdev->dev), root);
	char name[IB_DEVICE_NAME_MAX + sizeof(".4294967295")];

	if (dir != ERR_PTR(-EEXIST))
		return dir;

	snprintf(name, sizeof(name), "%s.%u", dev_name(&ibdev->dev), ibdev->index);
	return debugfs_create_dir(name, root);
}

/* The link has its name. If it has its files too, they stay as they are. */
void mlx5sim_debugfs_add(struct mlx5sim_dev *dev)
{
	struct mlx5sim_fabric *fabric = &dev->fabric;
	struct dentry *dir;

	if (dev->debugfs)
		return;

	dir = create_dir(&dev->ibdev);
	debugfs_create_file_unsafe("drop_ppm", 0600, dir, &fabric->drop_ppm, &million_fops);
	debugfs_create_file_unsafe("duplicate_ppm", 0600, dir, &fabric->duplicate_ppm,
				   &million_fops);
	debugfs_create_file_unsafe("reorder_ppm", 0600, dir, &fabric->reorder_ppm, &million_fops);
	debugfs_create_file_unsafe("seed", 0600, dir, dev, &seed_fops);
	debugfs_create_file_unsafe("time_scale", 0600, dir, &fabric->time_scale, &million_fops);
	debugfs_create_file_unsafe("rate_support", 0600, dir, &dev->rate_support,
				   &rate_support_fops);
	dev->debugfs = dir;
}

void mlx5sim_debugfs_remove(struct mlx5sim_dev *dev)
{
	debugfs_remove(dev->debugfs);
}

void mlx5sim_debugfs_init(void)
{
	root = debugfs_create_dir(KBUILD_MODNAME, NULL);
}

void mlx5sim_debugfs_exit(void)
{
	debugfs_remove(root);
}
