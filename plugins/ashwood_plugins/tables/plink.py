"""PLINK 1 genotypes."""

from pathlib import Path

import numpy as np

from ashwood.api import Genome, ImportSettings, InputError, Table, TableReader


def read(path: Path, settings: ImportSettings, reader: TableReader) -> Table:
    """Genotypes count the first allele of the .bim file. bed-reader's missing value is Ashwood's too."""
    import bed_reader

    for suffix in (".bed", ".bim", ".fam"):
        if not path.with_suffix(suffix).is_file():
            raise InputError(
                f"PLINK data need .bed, .bim and .fam files, and {path.with_suffix(suffix).name} is missing."
            )
    try:
        with bed_reader.open_bed(path.with_suffix(".bed")) as bed:
            reader.check_size(bed.iid_count, bed.sid_count, 1)
            genotypes, positions = bed.read(dtype="int8", order="F"), bed.bp_position.astype(np.int64)
            names, chromosomes = bed.sid.tolist(), tuple(bed.chromosome.tolist())
            trait = np.array([np.nan if value in ("-9", "NA", "") else float(value) for value in bed.pheno.tolist()])
            if np.isin(np.nan_to_num(trait), (0, 1, 2)).all():  # In case-control coding, 0 is missing.
                trait[trait == 0] = np.nan
            samples = {"FID": bed.fid, "IID": bed.iid} | ({"phenotype": trait} if np.isfinite(trait).any() else {})
    except (ValueError, IndexError) as error:
        raise InputError(f"The PLINK files are damaged or do not belong together ({error}).") from error
    taken = set(samples)
    for index, name in enumerate(names):  # Many variants are all called ".".
        name = f"{chromosomes[index]}:{positions[index]}" if name == "." else name
        names[index] = f"{name} ({index + 1})" if name in taken else name
        taken.add(names[index])
    first = Table.from_columns(samples)
    everything, genome = (*samples, *names), Genome(tuple(names), chromosomes, positions)
    return Table(
        everything, (*first.blocks, genotypes), np.arange(len(everything)), first.levels, tuple(samples), genome=genome
    )
