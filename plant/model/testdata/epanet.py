"""Solves an EPANET input file, and prints the level of the tank "well" and the flow in the pipe "rising" at each step.

Argument: the file. Each line has the seconds, the level and the flow, in the file's units.
"""

import sys

from wntr.epanet.toolkit import ENepanet
from wntr.epanet.util import EN


def main(path: str) -> None:
    epanet = ENepanet()
    epanet.ENopen(path, path + ".rpt", "")
    well, rising = epanet.ENgetnodeindex("well"), epanet.ENgetlinkindex("rising")
    epanet.ENopenH()
    epanet.ENinitH(0)
    while True:
        seconds = epanet.ENrunH()
        print(seconds, epanet.ENgetnodevalue(well, EN.HEAD), epanet.ENgetlinkvalue(rising, EN.FLOW))
        if epanet.ENnextH() == 0:
            break
    epanet.ENcloseH()
    epanet.ENclose()


if __name__ == "__main__":
    main(sys.argv[1])
