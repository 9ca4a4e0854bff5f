// SPDX-License-Identifier: GPL-2.0-only
/*
 * Links on the interfaces that hosts have, and behind their firewalls. Every rule is in a
 * namespace that the test made.
 */

#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/netfilter.h>
#include <linux/netfilter/nfnetlink_queue.h>
#include <linux/netlink.h>
#include <sched.h>
#include <stdarg.h>

#include "ends.h"
#include "needs.h"

#define GROUP_IPV4	"233.252.0.1"
#define ROCE_PORT	4791

static struct end ends[2], *const a = &ends[0], *const b = &ends[1];
static struct ibv_ah *group_ah;
static union ibv_gid group;
static int home;

static bool __attribute__((format(printf, 1, 2))) shf(const char *format, ...)
{
	char command[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(command, sizeof(command), format, args);
	va_end(args);
	return sh(command);
}

/* Make these the only rules of a namespace. */
static bool set_rules(const char *netns, const char *hook, const char *rules)
{
	return shf("ip netns exec %s nft 'flush ruleset; table inet t { chain c {"
		   " type filter hook %s priority 0; %s; }; }'", netns, hook, rules);
}

static bool enter(const char *netns)
{
	char path[64];

	snprintf(path, sizeof(path), "/run/netns/%s", netns);
	return !setns(open(path, O_RDONLY), CLONE_NEWNET);
}

static bool open_group(bool ipv6)
{
	struct ibv_ah_attr attr = a->address;

	inet_pton(AF_INET6, ipv6 ? "ff0e::db8:0:1" : "::ffff:" GROUP_IPV4, &group);
	attr.grh.dgid = group;
	group_ah = ibv_create_ah(a->pd, &attr);
	return group_ah;
}

static void send_datagram(bool to_group, uint32_t length)
{
	struct request request;

	prepare(&request, a, IBV_WR_SEND, 0, length);
	if (to_group) {
		request.wr.wr.ud.ah = group_ah;
		request.wr.wr.ud.remote_qpn = 0xffffff;
	}
	post(a, &request);
	if (completion(a->send_cq).status)
		abort();
}

/* Each has a length of its own, so one that should have been dropped shows at the next. */
static bool arrives(bool to_group)
{
	static uint32_t length = 100;

	post_recv(b, 0, MTU);
	send_datagram(to_group, ++length);
	return completion(b->recv_cq).byte_len == GRH_SIZE + length;
}

static bool is_filtered(bool to_group)
{
	long before = counter(b->link, "rx_filtered");

	post_recv(b, 0, MTU);
	send_datagram(to_group, 1);
	return EVENTUALLY(counter(b->link, "rx_filtered") == before + 1) && is_empty(b->recv_cq);
}

static bool remove_everything(void)
{
	return sh("./links.sh down && for ns in /run/netns/sim-*; do\n"
		  "[ ! -e $ns ] || ip netns delete ${ns##*/} || exit\n"
		  "done");
}

FIXTURE(topology) {
};

/*
 * @script runs after links.sh. Then @to has the address 198.51.100.2, unless the script is
 * empty, on @interface in @netns. The rules of @bystander are not for that address.
 */
FIXTURE_VARIANT(topology) {
	const char *needs, *script, *from, *to, *netns, *interface, *bystander;
	bool ipv6;
};

#define FAR		"ip -n sim-far "
#define MAC(host)	"02:00:00:00:00:0" #host
#define NEAR_HAS_1	"ip address add 198.51.100.1/24 dev sim-near\n"
#define POD(name, kind, host) \
	"pod=" name "; ip netns add $pod\n" \
	FAR "link add sim-x link sim-far netns $pod type " kind "\n" \
	"ip -n $pod address add 198.51.100." #host "/24 dev sim-x\n" \
	"ip -n $pod link set sim-x up\n"
#define MASTER(kind) \
	NEAR_HAS_1 FAR "link add sim-x type " kind "\n" \
	FAR "link set sim-far down\n" FAR "address flush dev sim-far\n" \
	FAR "link set sim-far master sim-x\n" FAR "link set sim-far up\n"
#define FAR_HAS_2	FAR "address add 198.51.100.2/24 dev sim-x\n" FAR "link set sim-x up\n"
#define FAR_LINK(name, netdev) \
	"ip netns exec sim-far rdma link add " name " type mlx5sim netdev " netdev "\n"

FIXTURE_VARIANT_ADD(topology, veth) { "", "", "near", "far", "sim-far", "sim-far" };

FIXTURE_VARIANT_ADD(topology, veth_ipv6) {
	"", "", "near", "far", "sim-far", "sim-far", .ipv6 = true,
};

FIXTURE_VARIANT_ADD(topology, vlan) {
	"8021q.ko",
	"ip link add sim-v link sim-near up type vlan id 5\n"
	"ip address add 198.51.100.1/24 dev sim-v\n"
	FAR "link add sim-x link sim-far type vlan id 5\n" FAR_HAS_2,
	"near", "far", "sim-far", "sim-x",
};

FIXTURE_VARIANT_ADD(topology, port_of_a_bond) {
	"bonding.ko", MASTER("bond mode active-backup") FAR_HAS_2,
	"near", "far", "sim-far", "sim-x",
};

FIXTURE_VARIANT_ADD(topology, bond) {
	"bonding.ko",
	"rdma link delete far\n" MASTER("bond mode active-backup") FAR_HAS_2
	FAR_LINK("far", "sim-x"),
	"near", "far", "sim-far", "sim-x",
};

FIXTURE_VARIANT_ADD(topology, pod_on_a_macvlan) {
	"macvlan.ko", NEAR_HAS_1 POD("sim-pod", "macvlan mode bridge", 2),
	"near", "far", "sim-pod", "sim-x", "sim-far",
};

FIXTURE_VARIANT_ADD(topology, pod_on_an_ipvlan) {
	"ipvlan.ko", NEAR_HAS_1 POD("sim-pod", "ipvlan mode l2", 2),
	"near", "far", "sim-pod", "sim-x", "sim-far",
};

FIXTURE_VARIANT_ADD(topology, two_pods_on_one_link) {
	"macvlan.ko",
	POD("sim-other", "macvlan mode bridge", 1) POD("sim-pod", "macvlan mode bridge", 2),
	"far", "far", "sim-pod", "sim-x", "sim-other",
};

/* The IP stack drops what comes from an address of its own, ARP included. */
FIXTURE_VARIANT_ADD(topology, veth_within_a_namespace) {
	"",
	FAR "link add sim-w up address " MAC(1) " type veth peer name sim-x address " MAC(2) "\n"
	FAR "address add 198.51.100.1/24 dev sim-w\n" FAR_HAS_2
	FAR "neighbour add 198.51.100.2 lladdr " MAC(2) " dev sim-w\n"
	FAR "neighbour add 198.51.100.1 lladdr " MAC(1) " dev sim-x\n"
	FAR_LINK("sim1", "sim-w") FAR_LINK("sim2", "sim-x"),
	"sim1", "sim2", "sim-far", "sim-x",
};

FIXTURE_SETUP(topology)
{
}

FIXTURE_TEARDOWN_PARENT(topology)
{
	EXPECT_TRUE(remove_everything());
	EXPECT_TRUE(EVENTUALLY(access("/sys/class/infiniband/sim1", F_OK) &&
			       access("/sys/class/infiniband/sim2", F_OK)));
}

TEST_F_TIMEOUT(topology, the_namespace_with_the_address_decides, 300)
{
	struct wishes wishes = { { variant->from, variant->to }, IBV_QPT_UD, variant->ipv6 };
	char rules[128];

	NEEDS(variant->needs);
	ASSERT_TRUE(shf("set -e; ./links.sh up\n%s", variant->script));
	if (*variant->script) {
		wishes.addresses[0] = "::ffff:198.51.100.1";
		wishes.addresses[1] = "::ffff:198.51.100.2";
	}
	open_ends(a, b, wishes);
	ASSERT_TRUE(open_group(variant->ipv6));
	ASSERT_TRUE(enter(variant->netns));
	ASSERT_EQ(0, ibv_attach_mcast(b->qp, &group, 0));
	ASSERT_TRUE(arrives(false) && arrives(true));

	ASSERT_TRUE(set_rules(variant->netns, "input", "udp dport 4791 drop"));
	ASSERT_TRUE(is_filtered(false));
	ASSERT_TRUE(is_filtered(true));

	snprintf(rules, sizeof(rules), "iifname %s accept; udp dport 4791 drop",
		 variant->interface);
	ASSERT_TRUE(set_rules(variant->netns, "input", rules));
	if (variant->bystander)
		ASSERT_TRUE(set_rules(variant->bystander, "input", "udp dport 4791 drop"));
	EXPECT_TRUE(arrives(false));
	EXPECT_TRUE(arrives(true));
}

FIXTURE(far) {
};

FIXTURE_SETUP(far)
{
	ASSERT_TRUE(sh("./links.sh up"));
}

FIXTURE_TEARDOWN_PARENT(far)
{
	EXPECT_TRUE(remove_everything());
}

#define TEST_FAR(name)	TEST_F_TIMEOUT(far, name, 300)
#define OPEN(ipv6)	open_ends(a, b, (struct wishes){ { "near", "far" }, IBV_QPT_UD, ipv6 })

static int socket_in_far(int domain, int type, int protocol)
{
	int fd = enter("sim-far") ? socket(domain, type, protocol) : -1;

	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ 60 }, sizeof(struct timeval));
	return setns(home, CLONE_NEWNET) ? -1 : fd;
}

TEST_FAR(a_group_is_left_to_the_host_and_taken_only_once_joined)
{
	struct sockaddr_in port = { AF_INET, htons(ROCE_PORT) };
	struct ip_mreq join = { { inet_addr(GROUP_IPV4) }, { inet_addr("192.0.2.2") } };
	long received = counter("far", "rx_packets");
	int fd = socket_in_far(AF_INET, SOCK_DGRAM, 0);
	char bytes[MTU];

	ASSERT_EQ(0, bind(fd, (void *)&port, sizeof(port)));
	ASSERT_EQ(0, setsockopt(fd, IPPROTO_IP, IP_ADD_MEMBERSHIP, &join, sizeof(join)));
	OPEN(false);
	ASSERT_TRUE(open_group(false));

	send_datagram(true, 1);
	ASSERT_LT(0, recv(fd, bytes, sizeof(bytes), 0));
	ASSERT_TRUE(arrives(false));
	EXPECT_EQ(received + 1, counter("far", "rx_packets"));

	ASSERT_EQ(0, ibv_attach_mcast(b->qp, &group, 0));
	EXPECT_TRUE(arrives(true));
	EXPECT_LT(0, recv(fd, bytes, sizeof(bytes), 0));
}

/* The rules that ufw and firewalld are made of. */
TEST_FAR(stateful_and_rejecting_rules_work)
{
	NEEDS("nft_ct.ko nft_fib_inet.ko nft_reject_inet.ko");

	for (int ipv6 = 0; ipv6 < 2; ipv6++) {
		ASSERT_TRUE(sh("ip netns exec sim-far nft flush ruleset"));
		OPEN(ipv6);
		ASSERT_TRUE(set_rules("sim-far", "input", "udp dport 4791 reject"));
		EXPECT_TRUE(is_filtered(false));
		ASSERT_TRUE(set_rules("sim-far", "prerouting", "udp dport 4791 drop"));
		EXPECT_TRUE(is_filtered(false));
		ASSERT_TRUE(set_rules("sim-far", "input",
				      "ct state new fib daddr type local accept\n"
				      "udp dport 4791 drop"));
		EXPECT_TRUE(arrives(false));
	}
}

/* The IP stack knows nothing of this address. */
TEST_FAR(the_default_gid_is_filtered_and_closed_without_ipv6)
{
	struct ibv_ah_attr attr;

	OPEN(false);
	attr = a->address;
	ASSERT_TRUE(sh("gid=$(cat /sys/class/infiniband/far/ports/1/gids/0)\n"
		       "mac=$(ip netns exec sim-far cat /sys/class/net/sim-far/address)\n"
		       "ip neighbour add $gid lladdr $mac dev sim-near"));
	attr.grh.sgid_index = 0;
	ASSERT_EQ(0, ibv_query_gid(b->context, 1, 0, &attr.grh.dgid));
	a->ah = ibv_create_ah(a->pd, &attr);
	ASSERT_NE(NULL, a->ah);

	ASSERT_TRUE(set_rules("sim-far", "input", "udp dport 4791 drop"));
	EXPECT_TRUE(is_filtered(false));
	ASSERT_TRUE(set_rules("sim-far", "input", "udp dport 4792 drop"));
	EXPECT_TRUE(arrives(false));

	ASSERT_TRUE(sh("ip netns exec sim-far sysctl -q net.ipv6.conf.sim-far.disable_ipv6=1"));
	EXPECT_TRUE(is_filtered(false));
}

/* A message to queue 0, with one attribute of at most eight bytes. */
static bool tell_queue(int fd, int type, int attribute, const void *data, size_t size)
{
	struct {
		struct nlmsghdr header;
		struct nfgenmsg queue;
		struct nlattr attribute;
		char data[8];
	} message = {
		{ sizeof(message), NFNL_SUBSYS_QUEUE << 8 | type, NLM_F_REQUEST },
		.attribute = { NLA_HDRLEN + sizeof(message.data), attribute },
	};

	memcpy(message.data, data, size);
	return send(fd, &message, sizeof(message), 0) > 0;
}

/* Packets are numbered from 1. */
static bool accept_queued(int fd, uint32_t number)
{
	struct nfqnl_msg_verdict_hdr verdict = { htonl(NF_ACCEPT), htonl(number) };

	return tell_queue(fd, NFQNL_MSG_VERDICT, NFQA_VERDICT_HDR, &verdict, sizeof(verdict));
}

/* Have two frames queued, and let the first go. This is for a process of its own. */
static bool queue_two_and_accept_one(int fd)
{
	char message[4096];

	open_ends(a, b, (struct wishes){
		.type = IBV_QPT_UD,
		.addresses = { "::ffff:198.51.100.1", "::ffff:198.51.100.2" },
	});
	if (!set_rules("sim-far", "input", "udp dport 4791 queue"))
		return false;

	post_recv(b, 0, MTU);
	for (int length = 1; length <= 2; length++) {
		send_datagram(false, length);
		if (recv(fd, message, sizeof(message), 0) < 0)
			return false;
	}
	return is_empty(b->recv_cq) && accept_queued(fd, 1) &&
	       completion(b->recv_cq).byte_len == GRH_SIZE + 1;
}

TEST_FAR(a_frame_can_wait_for_a_verdict_even_until_the_module_is_gone)
{
	struct nfqnl_msg_config_params params = { .copy_mode = NFQNL_COPY_META };
	struct nfqnl_msg_config_cmd bind = { NFQNL_CFG_CMD_BIND };
	int fd = socket_in_far(AF_NETLINK, SOCK_RAW, NETLINK_NETFILTER);
	char message[4096];
	int status;

	NEEDS("unloading macvlan.ko nfnetlink_queue.ko nft_queue.ko");
	ASSERT_TRUE(tell_queue(fd, NFQNL_MSG_CONFIG, NFQA_CFG_CMD, &bind, sizeof(bind)));
	ASSERT_TRUE(tell_queue(fd, NFQNL_MSG_CONFIG, NFQA_CFG_PARAMS, &params, sizeof(params)));

	/* The link is in the first namespace, so that deleting it does not flush the queue. */
	ASSERT_TRUE(sh("set -e\n"
		       "ip link add sim-x link sim-near netns sim-far type macvlan mode bridge\n"
		       "ip link add sim-y link sim-near up type macvlan mode bridge\n"
		       "ip address add 198.51.100.1/24 dev sim-y\n" FAR_HAS_2));
	ASSERT_TRUE(sh("rdma link delete far"));
	if (!fork())
		_exit(!queue_two_and_accept_one(fd));
	ASSERT_TRUE(wait(&status) > 0 && !status);

	ASSERT_TRUE(EVENTUALLY(sh("rmmod mlx5sim 2>/dev/null")));
	ASSERT_TRUE(accept_queued(fd, 2));
	ASSERT_LT(0, recv(fd, message, sizeof(message), 0));
	EXPECT_EQ(-ENOENT, ((struct nlmsgerr *)NLMSG_DATA(message))->error);
}

int main(int argc, char **argv)
{
	program_needs("basics nft sysctl nf_tables.ko");
	home = open("/proc/self/ns/net", O_RDONLY);
	exit(test_harness_run(argc, argv));
}
