"""The whole walkthrough, with its step for the real JobSet operator."""

import yaml
from conftest import FOLDER, start_operator
from test_walkthrough import first_cluster, follow_the_pages


def test_each_command_prints_what_the_page_shows(tmp_path):
    with first_cluster(tmp_path) as lab:
        for crd in FOLDER.glob("*.yaml"):
            definition = yaml.safe_load(crd.read_text())
            if definition["spec"]["names"]["kind"] == "JobSet":
                lab.kubectl("apply", "--server-side", f"-f={crd}")
                lab.await_served(definition)
        start_operator(lab, "jobset")
        follow_the_pages(lab, with_job_set=True)
