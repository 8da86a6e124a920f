"""Browses, reads and writes the simulated PLC with asyncua, and prints what it finds.

Arguments: the URL, our certificate, our key and the server's certificate.
"""

import asyncio
import logging
import sys
from collections.abc import Awaitable
from typing import Any

from asyncua import Client, ua
from asyncua.crypto import security_policies


async def outcome(call: Awaitable[Any]) -> Any:
    try:
        return await call
    except ua.UaStatusCodeError as refusal:
        return type(refusal).__name__


async def connect(policy: type[security_policies.SecurityPolicy], mode: ua.MessageSecurityMode) -> Client:
    url, certificate, key, pin = sys.argv[1:]
    client = Client(url, timeout=30)
    await client.set_security(policy, certificate, key, server_certificate=pin, mode=mode)
    await client.connect()
    return client


def bare(value: Any, kind: ua.VariantType) -> ua.DataValue:
    return ua.DataValue(ua.Variant(value, kind))


async def main() -> None:
    logging.disable(logging.CRITICAL)
    print("unsecured", await outcome(Client(sys.argv[1], timeout=30).connect()))
    print("signed", await outcome(connect(security_policies.SecurityPolicyBasic256Sha256, ua.MessageSecurityMode.Sign)))

    client = await connect(security_policies.SecurityPolicyBasic256Sha256, ua.MessageSecurityMode.SignAndEncrypt)
    namespaces = await client.get_namespace_array()
    nodes = {}
    for node in await client.nodes.objects.get_children(nodeclassmask=ua.NodeClass.Variable):
        name = (await node.read_browse_name()).Name
        nodes[name] = node
        kind = await node.read_data_type_as_variant_type()
        print(name, namespaces[node.nodeid.NamespaceIndex], node.nodeid.Identifier, kind.name, await outcome(node.read_value()))

    speed = await client.nodes.objects.get_child(f"{namespaces.index('urn:tank')}:speed")
    print("write", await outcome(speed.write_value(bare(12.5, ua.VariantType.Float))), await speed.read_value())
    print("double", await outcome(speed.write_value(bare(1.0, ua.VariantType.Double))))
    print("stamped", await outcome(speed.write_value(1.0, ua.VariantType.Float)))
    print("input", await outcome(nodes["run"].write_value(bare(False, ua.VariantType.Boolean))))
    await client.disconnect()


asyncio.run(main())
