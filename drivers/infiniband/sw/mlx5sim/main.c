// SPDX-License-Identifier: GPL-2.0-only
/*
 * mlx5sim: a software RDMA device with the user ABI of mlx5.
 *
 * This file has the life cycle of a link. The driver shares its ID with real
 * cards, so the core's helpers that go by ID, ib_unregister_driver() and
 * ib_device_get_by_netdev(), would find those too. It keeps a list instead.
 */

#include <linux/cleanup.h>
#include <linux/if_arp.h>
#include <linux/if_vlan.h>
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/rtnetlink.h>
#include <rdma/rdma_netlink.h>

#include "mlx5sim.h"

/* Nests inside RTNL and the core's locks. The list holds a device reference. */
static DEFINE_MUTEX(devices_lock);
static LIST_HEAD(devices);
static struct workqueue_struct *reap_wq;

static struct mlx5sim_dev *find_by_netdev(const struct net_device *netdev)
{
	struct mlx5sim_dev *dev;

	lockdep_assert_held(&devices_lock);

	list_for_each_entry(dev, &devices, node) {
		if (dev->netdev == netdev)
			return dev;
	}
	return NULL;
}

/*
 * The core unregisters a device, for "rdma link delete" or from a work item,
 * without holding this module. If dealloc_driver() itself took the device off
 * the list, module exit could see an empty list and free the text in which that
 * call still runs. Unregistering again waits for the first to finish and does
 * nothing else, so a device that is off the list has no op running.
 */
static void reap(struct work_struct *work)
{
	struct mlx5sim_dev *dev = container_of(work, struct mlx5sim_dev, reap_work);

	ib_unregister_device(&dev->ibdev);
	scoped_guard(mutex, &devices_lock)
		list_del(&dev->node);
	put_device(&dev->ibdev.dev);
}

/*
 * The core calls this when it registers the device, and again each time that it has moved
 * the device to another namespace. Until then the notifier can get no reference to it.
 */
static int mlx5sim_enable_driver(struct ib_device *ibdev)
{
	struct mlx5sim_dev *dev = to_sim_dev(ibdev);

	mlx5sim_debugfs_add(dev);

	guard(mutex)(&devices_lock);
	if (dev->wire.netdev)
		ib_dispatch_port_state_event(ibdev, dev->wire.netdev);
	else
		ib_unregister_device_queued(ibdev);
	return 0;
}

static void mlx5sim_dealloc_driver(struct ib_device *ibdev)
{
	struct mlx5sim_dev *dev = to_sim_dev(ibdev);

	scoped_guard(mutex, &devices_lock) {
		mlx5sim_wire_detach(dev);
		dev->netdev = NULL;
	}
	mlx5sim_device_stop(dev);
	queue_work(reap_wq, &dev->reap_work);
}

static const struct ib_device_ops mlx5sim_link_device_ops = {
	.dealloc_driver = mlx5sim_dealloc_driver,
	.enable_driver = mlx5sim_enable_driver,
};

/* Put a device on the list. It gets @netdev only if no other has that. */
static int enlist(struct mlx5sim_dev *dev, struct net_device *netdev)
{
	int err = mlx5sim_engine_start(&dev->engine, netdev->name);

	INIT_WORK(&dev->reap_work, reap);
	ib_set_device_ops(&dev->ibdev, &mlx5sim_link_device_ops);
	get_device(&dev->ibdev.dev);

	rtnl_lock();
	scoped_guard(mutex, &devices_lock) {
		list_add(&dev->node, &devices);
		if (!err)
			err = find_by_netdev(netdev) ? -EEXIST : mlx5sim_wire_attach(dev, netdev);
		if (!err)
			dev->netdev = netdev;
	}
	rtnl_unlock();
	return err;
}

static int mlx5sim_newlink(const char *name, struct net_device *netdev)
{
	struct mlx5sim_dev *dev;
	int err;

	/* The core gives a VLAN's addresses to the port on its real device. */
	if ((netdev->type != ARPHRD_ETHER && netdev->type != ARPHRD_LOOPBACK) ||
	    is_vlan_dev(netdev)) {
		netdev_info(netdev, "mlx5sim needs an Ethernet device that is not a VLAN\n");
		return -EINVAL;
	}

	dev = ib_alloc_device(mlx5sim_dev, ibdev);
	if (!dev)
		return -ENOMEM;

	mlx5sim_device_init(dev, netdev);
	ib_mark_name_assigned_by_user(&dev->ibdev);

	err = enlist(dev, netdev);
	if (!err)
		err = ib_device_set_netdev(&dev->ibdev, netdev, MLX5SIM_PORT);
	if (!err)
		err = ib_register_device(&dev->ibdev, name, NULL);
	if (err)
		ib_dealloc_device(&dev->ibdev);
	return err;
}

static struct rdma_link_ops mlx5sim_link_ops = {
	.type = "mlx5sim",
	.newlink = mlx5sim_newlink,
};

static int mlx5sim_netdev_event(struct notifier_block *nb, unsigned long event,
				void *info)
{
	struct net_device *netdev = netdev_notifier_info_to_dev(info);
	struct mlx5sim_dev *dev;

	guard(mutex)(&devices_lock);
	dev = find_by_netdev(netdev);
	if (dev && event == NETDEV_UNREGISTER)
		mlx5sim_wire_detach(dev);

	/* If the device is not enabled, mlx5sim_enable_driver() makes up for the event. */
	if (!dev || !ib_device_try_get(&dev->ibdev))
		return NOTIFY_DONE;

	switch (event) {
	case NETDEV_UNREGISTER:
		ib_unregister_device_queued(&dev->ibdev);
		break;
	case NETDEV_UP:
	case NETDEV_DOWN:
	case NETDEV_CHANGE:
		/*
		 * The core does this too, but not for a bond, and for only one of
		 * the devices on a netdev. The second of two calls does nothing.
		 */
		ib_dispatch_port_state_event(&dev->ibdev, netdev);
		break;
	}

	ib_device_put(&dev->ibdev);
	return NOTIFY_OK;
}

static struct notifier_block mlx5sim_netdev_notifier = {
	.notifier_call = mlx5sim_netdev_event,
};

static struct ib_device *get_any_device(void)
{
	struct mlx5sim_dev *dev;

	guard(mutex)(&devices_lock);
	dev = list_first_entry_or_null(&devices, struct mlx5sim_dev, node);
	if (!dev)
		return NULL;

	get_device(&dev->ibdev.dev);
	return &dev->ibdev;
}

static int __init mlx5sim_init(void)
{
	int err;

	reap_wq = alloc_workqueue("mlx5sim_reap", WQ_UNBOUND, 0);
	if (!reap_wq)
		return -ENOMEM;

	err = register_netdevice_notifier(&mlx5sim_netdev_notifier);
	if (err) {
		destroy_workqueue(reap_wq);
		return err;
	}

	mlx5sim_debugfs_init();
	rdma_link_register(&mlx5sim_link_ops);
	return 0;
}
module_init(mlx5sim_init);

static void __exit mlx5sim_exit(void)
{
	struct ib_device *ibdev;

	rdma_link_unregister(&mlx5sim_link_ops);

	while ((ibdev = get_any_device())) {
		ib_unregister_device(ibdev);
		flush_work(&to_sim_dev(ibdev)->reap_work);
		put_device(&ibdev->dev);
	}

	mlx5sim_firewall_exit();
	mlx5sim_debugfs_exit();
	unregister_netdevice_notifier(&mlx5sim_netdev_notifier);
	destroy_workqueue(reap_wq);
}
module_exit(mlx5sim_exit);

MODULE_ALIAS_RDMA_LINK("mlx5sim");
MODULE_DESCRIPTION("Simulated mlx5 RDMA device");
MODULE_LICENSE("GPL");
